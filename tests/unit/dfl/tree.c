/* SPDX-License-Identifier: Apache-2.0 */
#include "unit/dfl/tree.h"

#include <stdio.h>
#include <string.h>

void tree_set(struct fake_host *fake, const char *dir, const char *name, const char *value)
{
	fake_write(fake, fake_text(fake, "%s/%s", dir, name), value);
}

const char *tree_function(struct fake_host *fake, const char *address, unsigned int device,
			  const char *driver)
{
	const char *dir = fake_text(fake, BUS "%s", address);

	tree_set(fake, dir, "vendor", "0x8086\n");
	tree_set(fake, dir, "device", fake_text(fake, "0x%04x\n", device));
	tree_set(fake, dir, "numa_node", "1\n");
	fake_link(fake, fake_text(fake, "sys/bus/pci/devices/%s", address), dir);
	fake_link(fake, fake_text(fake, "%s/driver", dir),
		  fake_text(fake, "sys/bus/pci/drivers/%s/", driver));
	return dir;
}

static const char *feature(struct fake_host *fake, const char *address, const char *kind, int major,
			   int number)
{
	const char *region = fake_text(fake, BUS "%s/fpga_region/region%d", address, 2 * number);
	const char *dir = fake_text(fake, "%s/dfl-%s.%d", region, kind, number);

	tree_set(fake, dir, "dev", fake_text(fake, "%d:%d\n", major, number));
	fake_link(fake, fake_text(fake, "sys/class/fpga_region/region%d", 2 * number), region);
	return dir;
}

const char *tree_port(struct fake_host *fake, const char *address, int number)
{
	const char *dir = feature(fake, address, "port", 244, number);

	tree_set(fake, dir, "id", "0\n");
	tree_set(fake, dir, "afu_id", "D8424DC4A4A3C413F89E433683F9040B\n");
	return dir;
}

const char *tree_fme(struct fake_host *fake, const char *address, int number)
{
	const char *dir = feature(fake, address, "fme", 245, number);

	tree_set(fake, dir, "dfl-fme-region.1/fpga_region/region99/compat_id",
		 "9346116da52d5ca8b06aa9a389ef7c8d\n");
	return dir;
}

const char *tree_card(struct fake_host *fake, const char *address, int number)
{
	tree_function(fake, address, 0x0b2b, "dfl-pci");
	tree_fme(fake, address, number);
	return tree_port(fake, address, number);
}

size_t gbs_make(uint8_t to[1024], const char *shell, const char *more, const char *payload)
{
	int size = snprintf((char *)to, 1024,
			    "XeonFPGA\xb7GBSv001....{\"afu-image\": {%s \"magic-no\": 488605312, "
			    "\"interface-uuid\": \"%s\", \"accelerator-clusters\": "
			    "[{\"accelerator-type-uuid\": \"" DESIGN_ID "\"}]}}%s",
			    more, shell, payload);
	size_t json = size - 20 - strlen(payload);

	for (int i = 0; i < 4; i++)
		to[16 + i] = json >> 8 * i;
	return size;
}
