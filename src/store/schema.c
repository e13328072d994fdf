/* SPDX-License-Identifier: Apache-2.0 */
/* The store's format. records.h says what the columns mean. */
#include "store/sql.h"

/*
 * Step N takes a store from version N to N + 1. A released step never changes. Every call parses
 * the schema anew, which is why it is this bare.
 */
static const char *const migrations[STORE_VERSION] = {
	"CREATE TABLE node(id INTEGER PRIMARY KEY,boot_id,config_stamp,stamped_us,surveyed_us,"
	"serial,guards);"

	"CREATE TABLE boards(id PRIMARY KEY,nodes,model,handle,numa_node,present,offered,type,"
	"position,frozen,drained,quarantined,reason,temperature,lease,container,user,wanted,slot,"
	"programmable,reprogrammed,phase,since_at,since_ms,ip,identity,sha256,cut_off,"
	"from_user,exposure,dirty,last_user,programmed_ms,strikes) WITHOUT ROWID;"

	"CREATE TABLE leases(container,serial,token,state,attempt,user,owner,image,by_reserve,"
	"unfenced,named,reprogram,created_at,started_at,finished_at,start_timeout,idle_until_ms,"
	"expires_ms,progress_done,progress_total,PRIMARY KEY(container,serial)) WITHOUT ROWID;"

	"CREATE TABLE cgroups(lease,path,inode,view,origin,position,PRIMARY KEY(lease,path))"
	" WITHOUT ROWID;"

	"CREATE TABLE claims(id INTEGER PRIMARY KEY,serial,token,container,user,owner,attempt,type,"
	"board,wanted,count,parked,since_at);"

	"CREATE TABLE demand(type PRIMARY KEY,record) WITHOUT ROWID;"

	"CREATE TABLE good_images(type,sha256,identity,ip);"

	"CREATE TABLE events(id INTEGER PRIMARY KEY,at,event,container,board,user,ip,duration_ms,"
	"detail);"

	"CREATE TABLE counters(name,type,label,value,PRIMARY KEY(name,type,label)) WITHOUT ROWID;"

	"PRAGMA application_id=1179667521;" /* "FPLA" */
	"PRAGMA user_version=1",
};

int schema_version(struct store *store)
{
	sqlite3_stmt *query = sql_query(store, "PRAGMA user_version", "");
	int version = sql_next(store, query) ? sqlite3_column_int(query, 0) : 0;

	sqlite3_reset(query);
	return version;
}

void schema_migrate(struct store *store, int from)
{
	for (int version = from; version < STORE_VERSION; version++)
		sql_script(store, migrations[version]);
}
