# terragrunt runs OpenTofu in a copy of this folder.
terraform {
  extra_arguments "installed_providers" {
    commands = ["apply"]
    env_vars = { TF_DATA_DIR = "${get_terragrunt_dir()}/.terraform" }
  }

  before_hook "at_work" {
    commands = ["apply"]
    execute  = ["ln", "-s", "${get_terragrunt_dir()}/at-work"]
  }
}
