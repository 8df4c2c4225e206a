/* The scheduler object's skeleton, after the types that it names. */
#pragma once

#include "causes_abi.h"
#include "logs_abi.h"
#include "pool_abi.h"
#include "requests_abi.h"
#include "roles_abi.h"
#include "rows_abi.h"
#include "sched_abi.h"
#include "select_abi.h"

#include "probe/skeleton.h"
#include "sched.skel.h"
