/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A card driven by Linux's DFL drivers or Intel's older out-of-tree ones, as sysfs shows it now.
 * Functions that take the host return a plugin status.
 */
#pragma once

#include "common/settings.h"
#include "common/sysfs.h"
#include "common/words.h"

struct card {
	struct roots roots;
	struct pci_function pci; /* the function with the management engine (FME) */
	bool legacy;             /* under intel-fpga-pci */
	char fme[PATH_MAX];      /* "" in a virtual machine that was given a port alone */
	struct listing siblings; /* the card's other functions, physical and virtual */
	struct listing ports;
	size_t slot_count; /* how many of the ports, from the first, take an image */
	bool is_region;    /* the board is only one of them, */
	uint64_t region;   /* which has this number */
};

#define REGION_INFIX "-port"
#define SCOPED_CARD SCOPED(card_done) struct card

/* Adds the PCI directory of every card to `found`. */
int card_list(const struct fpgalease_host *host, const struct roots *roots, struct listing *found);
int card_read(const struct fpgalease_host *host, const struct roots *roots, const char *pci_dir,
	      struct card *ret);
/* By PCI address. Fails if the card has no port. */
int card_find(const struct fpgalease_host *host, const struct roots *roots, const char *address,
	      struct card *ret);
/* By a board's id, which is the card's address, and for a region also REGION_INFIX and its number.
 */
int card_find_board(const struct fpgalease_host *host, const struct roots *roots, const char *id,
		    struct card *ret);
/* Whether each port can be a board. Nothing tells which port a function other than the engine's
 * belongs to. */
bool card_has_regions(const struct card *card);
uint64_t card_port_number(const struct card *card, size_t index);
/* Whether the port is part of the board. */
bool card_board_has_port(const struct card *card, size_t index);
void card_done(struct card *card);

/* NULL for a card that is not known by name. */
const char *card_model(const struct card *card);
/* The id of the shell, which an image must have been built for. */
bool card_interface_id(const struct card *card, char ret[UUID_SIZE]);
/* An attribute of the FPGA manager, such as "state"; empty if it cannot be read. */
void card_manager_read(const struct card *card, const char *name, char *value, size_t size);

/* Whether vfio-pci drives the function. */
bool function_uses_vfio(const char *function);
/* The sysfs directory of the function's /dev/vfio/GROUP; false unless vfio-pci drives it. */
bool function_vfio_group(const struct roots *roots, const char *function, char ret[PATH_MAX]);

/* Adds its nodes to the board added last. Each region gets the engine's too, as closed ones. */
int card_add_nodes(const struct fpgalease_host *host, const struct card *card);
/* Reports the temperature, and frees a port that is stuck in reset. */
int card_health(const struct fpgalease_host *host, struct card *card);
