aws_asg_la_SOURCES += \
	modules/aws-asg/batch/batch.h \
	modules/aws-asg/batch/create.c \
	modules/aws-asg/batch/delete.c \
	modules/aws-asg/batch/design.c modules/aws-asg/batch/design.h \
	modules/aws-asg/batch/file.c modules/aws-asg/batch/file.h \
	modules/aws-asg/batch/folder.c modules/aws-asg/batch/folder.h \
	modules/aws-asg/batch/queue.c modules/aws-asg/batch/queue.h \
	modules/aws-asg/batch/redrive.c \
	modules/aws-asg/batch/results.c \
	modules/aws-asg/batch/shipped.c modules/aws-asg/batch/shipped.h \
	modules/aws-asg/batch/status.c \
	modules/aws-asg/batch/submit.c \
	modules/aws-asg/batch/table.c modules/aws-asg/batch/table.h \
	modules/aws-asg/batch/template.c modules/aws-asg/batch/template.h

batch_files = \
	modules/aws-asg/batch/batch.template.json \
	modules/aws-asg/batch/batch_scaler.py \
	modules/aws-asg/batch/linux/batch_attempt.py \
	modules/aws-asg/batch/linux/batch_start.py \
	modules/aws-asg/batch/linux/batch_table.py \
	modules/aws-asg/batch/linux/batch_worker.py \
	modules/aws-asg/batch/linux/start-worker.sh \
	modules/aws-asg/batch/windows/attempt.ps1 \
	modules/aws-asg/batch/windows/start-worker.ps1 \
	modules/aws-asg/batch/windows/table.ps1 \
	modules/aws-asg/batch/windows/worker.ps1
EXTRA_DIST += $(batch_files)
BUILT_SOURCES += $(batch_files:=.inc)

modules/aws-asg/batch/batch.template.json.inc: modules/aws-asg/batch/batch.template.json
	$(EMBED) $(srcdir)/modules/aws-asg/batch/batch.template.json $@
modules/aws-asg/batch/batch_scaler.py.inc: modules/aws-asg/batch/batch_scaler.py
	$(EMBED) $(srcdir)/modules/aws-asg/batch/batch_scaler.py $@
modules/aws-asg/batch/linux/batch_attempt.py.inc: modules/aws-asg/batch/linux/batch_attempt.py
	$(EMBED_PACKED) $(srcdir)/modules/aws-asg/batch/linux/batch_attempt.py $@
modules/aws-asg/batch/linux/batch_start.py.inc: modules/aws-asg/batch/linux/batch_start.py
	$(EMBED_PACKED) $(srcdir)/modules/aws-asg/batch/linux/batch_start.py $@
modules/aws-asg/batch/linux/batch_table.py.inc: modules/aws-asg/batch/linux/batch_table.py
	$(EMBED_PACKED) $(srcdir)/modules/aws-asg/batch/linux/batch_table.py $@
modules/aws-asg/batch/linux/batch_worker.py.inc: modules/aws-asg/batch/linux/batch_worker.py
	$(EMBED_PACKED) $(srcdir)/modules/aws-asg/batch/linux/batch_worker.py $@
modules/aws-asg/batch/linux/start-worker.sh.inc: modules/aws-asg/batch/linux/start-worker.sh
	$(EMBED) --terse $(srcdir)/modules/aws-asg/batch/linux/start-worker.sh $@
modules/aws-asg/batch/windows/attempt.ps1.inc: modules/aws-asg/batch/windows/attempt.ps1
	$(EMBED_PACKED) $(srcdir)/modules/aws-asg/batch/windows/attempt.ps1 $@
modules/aws-asg/batch/windows/start-worker.ps1.inc: modules/aws-asg/batch/windows/start-worker.ps1
	$(EMBED) $(srcdir)/modules/aws-asg/batch/windows/start-worker.ps1 $@
modules/aws-asg/batch/windows/table.ps1.inc: modules/aws-asg/batch/windows/table.ps1
	$(EMBED_PACKED) $(srcdir)/modules/aws-asg/batch/windows/table.ps1 $@
modules/aws-asg/batch/windows/worker.ps1.inc: modules/aws-asg/batch/windows/worker.ps1
	$(EMBED_PACKED) $(srcdir)/modules/aws-asg/batch/windows/worker.ps1 $@
