# Part of every summary of the Azure Verified Modules. Newer versions name the resource group by its id.

inputs {
  name                = null
  parent_id           = null
  resource_group_name = var.sets_parent_id ? summary::after(var.parent_id, "/resourceGroups/") : null
}
