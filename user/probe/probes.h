/*
 * Loading a BPF skeleton, with a sentence in place of libbpf's log when that fails:
 *
 *	probes_begin(err);
 *	skel = NAME_bpf__open();             if NULL: return probes_open_failed(err);
 *	selector_install(...), and other settings;
 *	probes_start(skel->skeleton, err);
 */
#pragma once

#include "base/error.h"

struct bpf_object_skeleton;

/* Checks for BTF, privilege and the clock. Silences libbpf, unless WAKELAT_DEBUG is set. */
int probes_begin(struct error *err);
int probes_open_failed(struct error *err);

/* The negative errno of an open that has just failed. */
int probes_open_errno(void);

int probes_load(struct bpf_object_skeleton *skeleton, struct error *err);

/* Attaches each loaded program whose section names its hook, in the order of the source. */
int probes_attach(struct bpf_object_skeleton *skeleton, struct error *err);

/* Loads, then attaches. */
int probes_start(struct bpf_object_skeleton *skeleton, struct error *err);
