scripted:
	$(JOB_SHELL) trapping
	touch next-step
