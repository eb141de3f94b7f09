libaws_la_SOURCES += \
	modules/aws-common/stack/blockers.c modules/aws-common/stack/blockers.h \
	modules/aws-common/stack/change.c \
	modules/aws-common/stack/create.c \
	modules/aws-common/stack/delete.c \
	modules/aws-common/stack/deployment.c \
	modules/aws-common/stack/events.c \
	modules/aws-common/stack/groups.c \
	modules/aws-common/stack/internal.h \
	modules/aws-common/stack/source.c modules/aws-common/stack/source.h \
	modules/aws-common/stack/stack.c modules/aws-common/stack/stack.h \
	modules/aws-common/stack/template.c modules/aws-common/stack/template.h \
	modules/aws-common/stack/validation.c
