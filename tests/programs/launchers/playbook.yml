- hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_remote_tmp: "{{ playbook_dir }}/.remote"
  tasks:
    # ansible keeps a command's output to itself.
    - ansible.builtin.shell: exec ./careful 1 >careful.log
    - ansible.builtin.command: touch next-step
