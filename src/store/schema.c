/* SPDX-License-Identifier: Apache-2.0 */
/* The store's format. records.h says what the columns mean. */
#include "store/sql.h"

/* The columns that format 2 takes over from format 1 as they are. */
#define LEASE_COLUMNS_1                                                                            \
	"container,serial,attempt,user,owner,image,by_reserve,unfenced,named,reprogram,created_"   \
	"at,"                                                                                      \
	"started_at,finished_at,start_timeout,idle_until_ms,expires_ms,progress_done,progress_"    \
	"total"
#define BOARD_COLUMNS_1                                                                            \
	"nodes,model,handle,numa_node,present,offered,type,position,drained,quarantined,reason,"   \
	"temperature,since_at,since_ms,ip,identity,sha256,cut_off,from_user,exposure,dirty,"       \
	"last_user,programmed_ms,strikes"

/* Step N takes a store from version N to N + 1. A released step never changes. */
/* clang-format off */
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

	/*
	 * A board's holder moves to `holdings`. Waiters become leases, so those of format 1 must try
	 * again. A new column starts as NULL, which is read as 0 or "".
	 */
	"DROP TABLE claims;"

	"ALTER TABLE node RENAME TO node_1;"
	"CREATE TABLE node(id INTEGER PRIMARY KEY,boot_id,config_hash,config_read_us,discovered_us,"
	"serial,guards,ahead_pid,ahead_start,ahead_board,ahead_ip,ahead_sha256);"
	"INSERT INTO node(id,boot_id,config_hash,config_read_us,discovered_us,serial,guards) "
	"SELECT id,boot_id,config_stamp,stamped_us,surveyed_us,serial,guards FROM node_1;"
	"DROP TABLE node_1;"

	"ALTER TABLE leases RENAME TO leases_1;"
	"CREATE TABLE leases(token INTEGER PRIMARY KEY,state," LEASE_COLUMNS_1 ","
	"quota_user,runner,runner_start,program,program_start,held,load_only,parked,"
	"passable_ms,only_fetches,overtaken,asked_time_ms,started_ms,warned,released_by,joined);"
	/* Leases that only recorded an attempt all had the token -1. */
	"REPLACE INTO leases(token,state,quota_user," LEASE_COLUMNS_1 ") "
	"SELECT iif(token<0,-serial,token),state+1,user," LEASE_COLUMNS_1 " FROM leases_1 "
	"ORDER BY serial;"
	"DROP TABLE leases_1;"
	"CREATE INDEX leases_by_container ON leases(container);"
	"CREATE INDEX leases_by_state ON leases(state,serial);"

	/* Without the column's type, a join with leases.token could not use its index. */
	"CREATE TABLE holdings(lease INTEGER,position,type,selector,wanted,board,programmable,"
	"reprogrammed);"
	"INSERT INTO holdings(lease,position,type,wanted,board,programmable,reprogrammed) "
	"SELECT lease,slot,type,wanted,id,programmable,reprogrammed FROM boards WHERE lease;"
	"CREATE INDEX holdings_by_lease ON holdings(lease);"
	"CREATE UNIQUE INDEX one_holder ON holdings(board) WHERE board<>'';"

	"ALTER TABLE boards RENAME TO boards_1;"
	"CREATE TABLE boards(id PRIMARY KEY,config_pinned," BOARD_COLUMNS_1 ","
	"card,part,console,offer_hash,failed_sha256,failures,failure,"
	"quarantine_end,unchecked,health_passes,recoveries,recovered_at) WITHOUT ROWID;"
	"INSERT INTO boards(id,config_pinned," BOARD_COLUMNS_1 ") "
	"SELECT id,frozen," BOARD_COLUMNS_1 " FROM boards_1;"
	"DROP TABLE boards_1;"

	"ALTER TABLE leases ADD conditions;"
	"ALTER TABLE leases ADD whole_card;"

	/* The record of a job. */
	"ALTER TABLE leases ADD owner_name;"
	"ALTER TABLE leases ADD tags;"
	"ALTER TABLE leases ADD end_reason;"
	"ALTER TABLE leases ADD exited;"
	"ALTER TABLE leases ADD exit_status;"
	"ALTER TABLE holdings ADD ip;"
	"ALTER TABLE holdings ADD sha256;"
	"UPDATE holdings SET(ip,sha256)=(SELECT ip,sha256 FROM boards WHERE id=board) "
	"WHERE lease IN(SELECT token FROM leases WHERE started_at);"
	"ALTER TABLE events ADD sha256;"
	"ALTER TABLE events ADD tags;"
	"ALTER TABLE events ADD reason;"
	"ALTER TABLE events ADD exited;"
	"ALTER TABLE events ADD exit_status;"
	/*
	 * Format 1 recorded a board that a reboot took back at the time of the next start, without
	 * a duration. It was held from its `leased` until the last event before that start.
	 */
	"UPDATE events SET at=ifnull((SELECT at FROM events e WHERE e.id<events.id "
	"AND e.event NOT IN('returned','releasing','released') ORDER BY id DESC),at) "
	"WHERE event='returned' AND duration_ms<0;"
	"UPDATE events SET duration_ms=ifnull(max(0,at-(SELECT at FROM events e "
	"WHERE e.id<events.id AND e.event='leased' AND e.board=events.board ORDER BY id DESC)),0) "
	"WHERE event='returned' AND duration_ms<0;"

	"CREATE TABLE requested_images(type,ip,wanted,sha256,user,in_a_row,UNIQUE(type,ip));"

	"CREATE INDEX cgroups_by_path ON cgroups(path);"
	"PRAGMA user_version=2",
};
/* clang-format on */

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
