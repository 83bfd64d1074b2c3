version: "3"

tasks:
  deploy:
    cmds:
      - bash -c "trap 'exit {{.STATUS}}' TERM; sleep 600 & touch at-work; wait"
      - printf "the next command %s\n" ran

  captured:
    cmds:
      - ./careful >careful.log 2>&1
