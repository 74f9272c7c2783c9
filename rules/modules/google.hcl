# Part of every summary of the terraform-google-modules.

inputs {
  project_id = null
  region     = null
}
