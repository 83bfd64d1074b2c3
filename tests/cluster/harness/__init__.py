"""What the cluster cases share."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
RECIPES = ROOT / "packaging/recipes"
BINARY = ROOT / "dist/x86_64/jobinit"

# The images that build-images makes.
BUSYBOX = "standin.invalid/busybox:1"
DEBIAN = "standin.invalid/debian:1"
STOPS_WITH_QUIT = "standin.invalid/debian-quit:1"
GITLAB = "standin.invalid/gitlab:1"
GITLAB_MANAGER = "standin.invalid/gitlab-manager:1"
ARC = "standin.invalid/arc:1"
OWN_IMAGE = "standin.invalid/own-image:1"
JOBINIT = "registry.example.com/jobinit:0.1.0"
HELPER = "registry.example.com/gitlab-runner-helper:x86_64-v19.4.0-jobinit"

GRACE = 30
# A pod that goes within this time did not wait for its grace period, however busy the machine.
PROMPT = GRACE * 2 / 3
