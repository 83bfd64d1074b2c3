# Needs tofu on PATH, and the provider's folder in PLUGINS.
apply: .terraform
	tofu apply -auto-approve -no-color -input=false

scripted: .terraform
	./deploy $(TRAP)

.terraform:
	tofu init -no-color -input=false -plugin-dir="$(PLUGINS)"
