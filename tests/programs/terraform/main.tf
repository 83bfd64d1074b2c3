terraform {
  required_providers {
    external = { source = "registry.terraform.io/hashicorp/external" }
  }
}

variable "program" {
  type    = list(string)
  default = ["sh", "-c", "touch at-work; exec sleep 600"]
}

# Exists only in OpenTofu's memory when the stop comes.
resource "terraform_data" "created" {
  input = "before the stop"
}

# The provider runs this during the apply, until OpenTofu asks it to give up.
data "external" "slow" {
  depends_on = [terraform_data.created]
  program    = var.program
}
