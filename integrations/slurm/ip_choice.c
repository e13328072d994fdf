/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/ip_choice.h"

#include <string.h>
#include <strings.h>

#define MIN_DIGITS 12
#define MAX_DIGITS 64

/* Cuts the next TYPE:IP off *rest. The type is NULL if there is no colon but a digest's. */
static char *next_ip(char **rest, char **type)
{
	char *part = strsep(rest, ","), *end = part + strcspn(part, ":@");

	*type = *end == ':' ? part : NULL;
	if (!*type)
		return part;
	*end = '\0';
	return end + 1;
}

/* Gives the IP's id, and returns the digits that it is pinned to, or NULL. */
static const char *split_ip(const char *ip, char id[IP_CHOICE_SIZE])
{
	text_copy(id, IP_CHOICE_SIZE, ip);

	char *pin = strstr(id, IP_PIN);

	if (!pin)
		return NULL;
	*pin = '\0';
	return pin + strlen(IP_PIN);
}

static bool is_ip(const char *ip)
{
	char id[IP_CHOICE_SIZE];
	const char *digits = split_ip(ip, id);
	size_t count = digits ? strspn(digits, "0123456789abcdefABCDEF") : 0;

	return text_is_id(id) &&
	       (!digits || (!digits[count] && count >= MIN_DIGITS && count <= MAX_DIGITS));
}

bool ip_is_image(const char *ip, const char *id, const char *sha256)
{
	char own[IP_CHOICE_SIZE];
	const char *digits = split_ip(ip, own);

	return text_equal(own, id) && (!digits || strncasecmp(digits, sha256, strlen(digits)) == 0);
}

int ip_choice_check(const char *choice, struct error *err)
{
	char copy[IP_CHOICE_SIZE], other[IP_SIZE], *type;
	bool valid = TEXT_COPY(copy, choice);

	for (char *rest = copy; valid && rest;) {
		const char *ip = next_ip(&rest, &type);

		valid = is_ip(ip) && (type ? text_is_id(type) : !strchr(choice, ','));
		if (!valid || !type || !rest || !strchr(rest, ':'))
			continue;
		ip_choice_find(rest, type, other);
		if (*other)
			return error_raise(err, REASON_ARGUMENT, "give one",
					   "--fpga-ip has two IPs for type %s", type);
	}
	if (valid)
		return 0;
	return error_raise(err, REASON_ARGUMENT,
			   "give IP or TYPE:IP,TYPE:IP, where each name is " TEXT_ID_RULE
			   ", and an IP may end in " IP_PIN " and 12 to 64 hex digits",
			   "--fpga-ip \"%.80s\" is not valid", choice);
}

void ip_choice_find(const char *choice, const char *type, char ret[IP_SIZE])
{
	char copy[IP_CHOICE_SIZE], *named;

	TEXT_COPY(copy, choice);
	ret[0] = '\0';
	for (char *rest = copy; rest && !*ret;) {
		const char *ip = next_ip(&rest, &named);

		if (named ? strcasecmp(named, type) == 0 : !strchr(choice, ','))
			text_copy(ret, IP_SIZE, ip);
	}
}

size_t ip_choice_count_types(const char *choice)
{
	char copy[IP_CHOICE_SIZE], *type;
	size_t count = 0;

	TEXT_COPY(copy, choice);
	for (char *rest = copy; rest; count += type != NULL)
		next_ip(&rest, &type);
	return count;
}
