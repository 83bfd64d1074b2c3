parts = a.part b.part c.part
.PHONY: all scripted at-work

all: $(parts) at-work

# Each is half written when the stop comes, and make has to delete it.
%.part:
	echo half >$@; touch $*.started; sleep 600; echo whole >$@

at-work:
	until [ -e a.started ] && [ -e b.started ] && [ -e c.started ]; do sleep 0.05; done; touch $@

scripted:
	./with-trap
