# Part of every summary. docs/terraform-modules.md explains what summaries add to the Terraform language.

inputs {
  create = true
  tags   = {}

  # Sandpath sets these.
  major     = null # the latest major version that the call allows
  submodule = null # the last word of the source's folder
}
