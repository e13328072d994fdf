/* SPDX-License-Identifier: Apache-2.0 */
#include "commands/doctor/doctor.h"
#include "commands/operations.h"

/* Later ones use what earlier ones have learnt. The names are public. */
static const struct {
	const char *name;
	void (*run)(struct doctor *doctor);
	bool needs_no_file;
} checks[] = {
	{ "configuration", check_configuration, true },
	{ "entry-point", check_entry_point, true },
	{ "cgroups", check_cgroups },
	{ "plugins", check_plugins },
	{ "store", check_store },
	{ "boards", check_boards },
	{ "leases", check_leases },
	{ "fences", check_fences },
	{ "guards", check_guards },
	{ "logins", check_logins },
	{ "repositories", check_repositories },
	{ "cache", check_cache },
	{ "scrub", check_scrubs },
};

static void doctor_done(struct doctor *doctor)
{
	lease_list_done(&doctor->leases);
	free(doctor->items);
}

int op_doctor(struct session *session, UNUSED const struct fpgalease_request *request,
	      json_object **ret)
{
	static const char *const levels[] = { "ok", "warning", "error" };
	CLEANUP(doctor_done)
	struct doctor doctor = { session, session->config, .root = geteuid() == 0 };
	struct builder builder;

	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		doctor.check = checks[i].name;
		if (doctor.config || checks[i].needs_no_file)
			checks[i].run(&doctor);
		if (doctor.out_of_memory)
			return error_oom(session->err);
		if (session_check_cancel(session) < 0)
			return -1;
	}

	json_object *root = builder_begin(&builder);

	put_bool(&builder, root, "healthy", doctor_worst(&doctor, 0) != LEVEL_ERROR);

	json_object *list = put_list(&builder, root, "findings");

	EACH (finding, doctor) {
		json_object *object = put_object(&builder, list, NULL);

		put_text(&builder, object, "level", levels[finding->level]);
		put_text(&builder, object, "check", finding->check);
		put_text(&builder, object, "message", finding->message);
		put_text(&builder, object, "remedy", finding->remedy);
	}
	return builder_finish(&builder, ret, session->err);
}
