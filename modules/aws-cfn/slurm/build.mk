aws_cfn_la_SOURCES += \
	modules/aws-cfn/slurm/design.c modules/aws-cfn/slurm/dns.c modules/aws-cfn/slurm/file.c \
	modules/aws-cfn/slurm/files.c modules/aws-cfn/slurm/kind.c modules/aws-cfn/slurm/machine.c \
	modules/aws-cfn/slurm/losses.c modules/aws-cfn/slurm/offers.c modules/aws-cfn/slurm/render.c \
	modules/aws-cfn/slurm/resolve.c modules/aws-cfn/slurm/roles.c \
	modules/aws-cfn/slurm/slurm.h modules/aws-cfn/slurm/status.c

slurm_files = \
	modules/aws-cfn/slurm/applied.template.json \
	modules/aws-cfn/slurm/boot/boot.sh \
	modules/aws-cfn/slurm/boot/compute-boot.sh \
	modules/aws-cfn/slurm/boot/head-boot.sh \
	modules/aws-cfn/slurm/boot/slurm_join.py \
	modules/aws-cfn/slurm/cleanup.template.json \
	modules/aws-cfn/slurm/cluster.template.json \
	modules/aws-cfn/slurm/compute-role.template.json \
	modules/aws-cfn/slurm/compute.template.json \
	modules/aws-cfn/slurm/head-role.template.json \
	modules/aws-cfn/slurm/head.template.json \
	modules/aws-cfn/slurm/node/common.sh \
	modules/aws-cfn/slurm/node/compute.sh \
	modules/aws-cfn/slurm/node/head.sh \
	modules/aws-cfn/slurm/node/hold.sh \
	modules/aws-cfn/slurm/node/prolog.sh \
	modules/aws-cfn/slurm/node/run.sh \
	modules/aws-cfn/slurm/node/sky-slurm-follow.service \
	modules/aws-cfn/slurm/node/sky-slurm-hold.service \
	modules/aws-cfn/slurm/node/sky-slurm-keeper.service \
	modules/aws-cfn/slurm/node/sky-slurm-watch.service \
	modules/aws-cfn/slurm/node/slurm.conf \
	modules/aws-cfn/slurm/node/slurm_cloud.py \
	modules/aws-cfn/slurm/node/slurm_conf.py \
	modules/aws-cfn/slurm/node/slurm_control.py \
	modules/aws-cfn/slurm/node/slurm_design.py \
	modules/aws-cfn/slurm/node/slurm_fetch.py \
	modules/aws-cfn/slurm/node/slurm_follow.py \
	modules/aws-cfn/slurm/node/slurm_keeper.py \
	modules/aws-cfn/slurm/node/slurm_ledger.py \
	modules/aws-cfn/slurm/node/slurm_publish.py \
	modules/aws-cfn/slurm/node/slurm_reset.py \
	modules/aws-cfn/slurm/node/slurm_resume.py \
	modules/aws-cfn/slurm/node/slurm_suspend.py \
	modules/aws-cfn/slurm/node/watch.sh \
	modules/aws-cfn/slurm/slurm_cleanup.py
EXTRA_DIST += $(slurm_files)

# The rows of a table: {"name", bytes}.
BUILT_SOURCES += modules/aws-cfn/slurm/files.inc
modules/aws-cfn/slurm/files.inc: $(slurm_files)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for file in $(slurm_files); do \
		$(SHELL) $(srcdir)/m4/embed $(srcdir)/$$file $@.one || exit 1; \
		echo "{\"$${file#$(@D)/}\", (const char[]){"; cat $@.one; echo '}},'; \
	done >$@.new && rm $@.one && mv $@.new $@
