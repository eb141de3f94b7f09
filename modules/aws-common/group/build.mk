libaws_la_SOURCES += \
	modules/aws-common/group/activities.c modules/aws-common/group/activities.h \
	modules/aws-common/group/ceiling.c modules/aws-common/group/ceiling.h \
	modules/aws-common/group/failure.c \
	modules/aws-common/group/fleet-choice.c \
	modules/aws-common/group/fleet.c modules/aws-common/group/fleet.h \
	modules/aws-common/group/launch-template.c modules/aws-common/group/launch-template.h \
	modules/aws-common/group/scaling-list.c \
	modules/aws-common/group/scaling-shape.c \
	modules/aws-common/group/scaling.c modules/aws-common/group/scaling.h
