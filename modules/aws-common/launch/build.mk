libaws_la_SOURCES += \
	modules/aws-common/launch/cluster.c modules/aws-common/launch/cluster.h \
	modules/aws-common/launch/group.c modules/aws-common/launch/group.h \
	modules/aws-common/launch/image.c modules/aws-common/launch/image.h \
	modules/aws-common/launch/kept.c modules/aws-common/launch/kept.h \
	modules/aws-common/launch/key-pair.c modules/aws-common/launch/key-pair.h \
	modules/aws-common/launch/network.c modules/aws-common/launch/network.h \
	modules/aws-common/launch/plan.c modules/aws-common/launch/plan.h \
	modules/aws-common/launch/ports.c modules/aws-common/launch/ports.h \
	modules/aws-common/launch/rules.c modules/aws-common/launch/rules.h \
	modules/aws-common/launch/settings.c modules/aws-common/launch/settings.h \
	modules/aws-common/launch/sources.c modules/aws-common/launch/sources.h \
	modules/aws-common/launch/specification.c \
	modules/aws-common/launch/tags.c modules/aws-common/launch/tags.h \
	modules/aws-common/launch/user-data.c modules/aws-common/launch/user-data.h \
	modules/aws-common/launch/wait.c modules/aws-common/launch/wait.h
