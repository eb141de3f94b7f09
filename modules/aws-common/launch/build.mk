libaws_la_SOURCES += \
	modules/aws-common/launch/image.c modules/aws-common/launch/image.h \
	modules/aws-common/launch/machine-settings.c modules/aws-common/launch/machine-settings.h \
	modules/aws-common/launch/plan.c modules/aws-common/launch/plan.h \
	modules/aws-common/launch/specification.c \
	modules/aws-common/launch/tags.c modules/aws-common/launch/tags.h \
	modules/aws-common/launch/wait.c modules/aws-common/launch/wait.h

include modules/aws-common/launch/access.mk
