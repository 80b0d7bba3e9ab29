all: $(addprefix job-,$(shell seq 100))

job-%:
	@sh job.sh $*
