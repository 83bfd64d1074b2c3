version: "3"

tasks:
  deploy:
    cmds:
      - tofu apply -auto-approve -no-color
      - touch next-step
