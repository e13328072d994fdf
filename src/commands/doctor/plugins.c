/* SPDX-License-Identifier: Apache-2.0 */
/* Plugins, and the tools that they name. */
#include "commands/doctor/doctor.h"
#include "vendor/worker.h"

#include <glob.h>
#include <string.h>

#define LIBRARY_DIRECTORIES "/usr/local/lib,/usr/lib64,/usr/lib,/usr/lib/*-linux-*"

static int find_library(const char *name, struct error *err)
{
	CLEANUP(globfree) glob_t found = { 0 };
	char pattern[PATH_MAX];

	if (*name == '/')
		return tool_check_trust(name, "the tool", err);
	TEXT_FORMAT(pattern, "{" LIBRARY_DIRECTORIES "}/%s", name);
	if (strchr(name, '/') || glob(pattern, GLOB_BRACE, NULL, &found) != 0)
		return error_raise(err, REASON_PLUGIN, NULL,
				   "the tool %s is not in " LIBRARY_DIRECTORIES, name);
	return tool_check_trust(found.gl_pathv[0], "the tool", err);
}

int doctor_find_tool(const char *name, struct error *err)
{
	char path[PATH_MAX];

	if (strstr(basename(name), ".so"))
		return find_library(name, err);
	if (tool_find(name, path, err) < 0)
		return -1;
	if (access(path, X_OK) < 0)
		return error_raise(err, REASON_PLUGIN, "run chmod +x on it",
				   "the tool %s cannot be executed: %m", path);
	return 0;
}

static void check_type(struct doctor *doctor, const struct vendor_call *discovery)
{
	const struct type_config *type = discovery->type;
	const struct plugin_info *plugin = vendor_plugin(doctor->session->vendor, type);
	size_t first = doctor->count;
	struct error err;

	if (vendor_failed(discovery))
		doctor_relay(doctor, LEVEL_ERROR, &discovery->error,
			     plugin ? "check the boards' driver, and the type's keys"
				    : "install the plugin, or correct the type's section");
	if (!plugin)
		return;
	for (size_t i = 0; i < plugin->tools.count; i++) {
		const char *tool = plugin->tools.items[i];

		if (text_list_has(&(struct text_list){ plugin->tools.items, i }, tool) ||
		    doctor_find_tool(tool, &err) == 0)
			continue;
		error_prefix(&err, "type %s", type->name);
		doctor_relay(doctor, LEVEL_ERROR, &err,
			     "install it, or give its place in the type's section");
	}
	if (doctor->count == first)
		doctor_say(doctor, LEVEL_OK, "type %s: the plugin %s loads%s", type->name,
			   type->plugin, plugin->tools.count ? ", and has its tools" : "");
}

void check_plugins(struct doctor *doctor)
{
	struct session *session = doctor->session;

	session->vendor = vendor_new(doctor->config, NULL, false, &session->observer);
	if (!session->vendor) {
		doctor->out_of_memory = true;
		return;
	}
	if (discovery_ensure(session) < 0) {
		doctor_relay(doctor, LEVEL_ERROR, session->err, "try again");
		return;
	}
	vendor_rest(session->vendor);
	for (size_t i = 0; i < doctor->config->type_count; i++)
		check_type(doctor, &session->discovery->calls[i]);
}
