/* SPDX-License-Identifier: Apache-2.0 */
#include "executors/slurm/ip_choice.h"

#include <string.h>

/* Cuts the next TYPE:IP off *rest. The type is NULL if there is no colon. */
static char *next_ip(char **rest, char **type)
{
	char *part = strsep(rest, ","), *colon = strchr(part, ':');

	*type = colon ? part : NULL;
	if (colon)
		*colon = '\0';
	return colon ? colon + 1 : part;
}

int ip_choice_check(const char *choice, struct error *err)
{
	char copy[IP_CHOICE_SIZE], other[ID_SIZE], *type;
	bool valid = TEXT_COPY(copy, choice);

	for (char *rest = copy; valid && rest;) {
		const char *ip = next_ip(&rest, &type);

		valid = text_is_id(ip) && (type ? text_is_id(type) : !strchr(choice, ','));
		if (!valid || !type || !rest || !strchr(rest, ':'))
			continue;
		ip_choice_find(rest, type, other);
		if (*other)
			return error_set(err, FPGALEASE_USAGE,
					 "--fpga-ip has two IPs for type %s; give one", type);
	}
	if (valid)
		return 0;
	return error_set(err, FPGALEASE_USAGE,
			 "--fpga-ip \"%.80s\" is not valid; give IP or TYPE:IP,TYPE:IP, where each "
			 "name is " TEXT_ID_RULE,
			 choice);
}

void ip_choice_find(const char *choice, const char *type, char ret[ID_SIZE])
{
	char copy[IP_CHOICE_SIZE], *named;

	TEXT_COPY(copy, choice);
	ret[0] = '\0';
	for (char *rest = copy; rest && !*ret;) {
		const char *ip = next_ip(&rest, &named);

		if (named ? strcasecmp(named, type) == 0 : !strchr(choice, ','))
			text_copy(ret, ID_SIZE, ip);
	}
}

size_t ip_choice_count_types(const char *choice)
{
	size_t count = 0;

	for (; *choice; choice++)
		count += *choice == ':';
	return count;
}
