"""Jobs under the real GitLab Runner."""
