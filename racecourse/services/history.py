"""Pruning what the embedded Prefect servers have recorded.

This works on their database, since starting a server takes seconds and its API deletes no event.
"""

import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path

from racecourse.errors import RunStopped
from racecourse.services.database import database_file

#: The label by which a nightly flow run names its run, as others do by their parameter `run`.
RUN_LABEL = "racecourse.run"
#: Seconds to wait for a server that is writing.
_PATIENCE = 60

_OF_THE_STORE = f"""
SELECT flow_run.id,
    coalesce(json_extract(parameters, '$.run'), json_extract(flow_run.labels, '$."{RUN_LABEL}"'))
FROM flow_run JOIN flow ON flow.id = flow_id
WHERE flow.name IN ('race', 'aggregate', 'nightly') AND json_extract(parameters, '$.store') = ?
"""

#: Given the table `gone` of flow runs, adds the nightly ones that end with them.
_NIGHTS = f"""
CREATE TEMP VIEW nights AS
SELECT flow_run.* FROM flow_run JOIN flow ON flow.id = flow_id
WHERE flow.name = 'nightly' AND state_type IN ('COMPLETED', 'FAILED', 'CANCELLED', 'CRASHED');

CREATE TEMP VIEW subflows AS
SELECT flow_run.id, task_run.flow_run_id AS parent
FROM flow_run JOIN task_run ON task_run.id = parent_task_run_id;

-- A night goes with its race.
INSERT OR IGNORE INTO gone
SELECT id FROM nights WHERE id IN (SELECT parent FROM subflows WHERE id IN gone)
AND id NOT IN (SELECT parent FROM subflows WHERE id NOT IN gone AND parent IS NOT NULL);

-- A night that was dropped or refused has no run, and goes with a later night of its study.
INSERT OR IGNORE INTO gone
SELECT nights.id FROM nights JOIN (
    SELECT json_extract(parameters, '$.store') AS store,
        json_extract(parameters, '$.study') AS study, max(expected_start_time) AS latest
    FROM nights WHERE id IN gone GROUP BY 1, 2
) ON json_extract(parameters, '$.store') = store AND json_extract(parameters, '$.study') = study
WHERE expected_start_time < latest AND json_extract(labels, '$."{RUN_LABEL}"') IS NULL
AND id NOT IN (SELECT parent FROM subflows WHERE parent IS NOT NULL);
"""

#: No statement leans on a cascade, which would search whole tables for each row.
_REMOVAL = """
BEGIN IMMEDIATE;
CREATE TEMP TABLE gone_tasks AS SELECT id FROM task_run WHERE flow_run_id IN gone;
CREATE TEMP TABLE gone_events AS SELECT event_id FROM event_resources WHERE resource_id IN (
    SELECT 'prefect.flow-run.' || id FROM gone
    UNION ALL SELECT 'prefect.task-run.' || id FROM gone_tasks
    UNION ALL SELECT 'prefect.artifact.' || id FROM artifact WHERE flow_run_id IN gone
);
-- Events about no run, which a server with a UI would itself delete after a week.
INSERT INTO gone_events SELECT id FROM events WHERE occurred < datetime('now', '-7 days')
AND resource_id || related_resource_ids NOT LIKE '%prefect.flow-run.%';
DELETE FROM events WHERE id IN gone_events;
DELETE FROM event_resources WHERE event_id IN gone_events;
DELETE FROM log WHERE flow_run_id IN gone;
DELETE FROM artifact WHERE flow_run_id IN gone;

-- The UI lists the latest artifact of each key, which may now be an earlier one.
UPDATE artifact_collection
SET (latest_id, flow_run_id, task_run_id, type, data, description, metadata_) = (
    SELECT id, flow_run_id, task_run_id, type, data, description, metadata_ FROM artifact
    WHERE key = artifact_collection.key ORDER BY created DESC LIMIT 1
) WHERE flow_run_id IN gone AND key IN (SELECT key FROM artifact);
DELETE FROM artifact_collection WHERE flow_run_id IN gone;

UPDATE flow_run SET parent_task_run_id = NULL WHERE parent_task_run_id IN gone_tasks;
DELETE FROM task_run_state WHERE task_run_id IN gone_tasks;
DELETE FROM task_run WHERE id IN gone_tasks;
DELETE FROM flow_run_input WHERE flow_run_id IN gone;
DELETE FROM flow_run_state WHERE flow_run_id IN gone;
DELETE FROM flow_run WHERE id IN gone;
COMMIT;
"""


def prune_history(store: str, kept: Callable[[], Collection[str]], dry_run: bool) -> int:
    """Remove the flow runs of the runs that a store no longer has, and say how many they are.

    Args:
        store: The store's URL.
        kept: Lists the runs that stay. It is called after the flow runs have been read, so that
            it has the run of each that is under way.
        dry_run: Only count.
    """
    file = database_file()
    if not file.exists():
        return 0
    try:
        return _prune(file, store, kept, dry_run)
    except sqlite3.Error as error:
        raise RunStopped(f"Prefect's history in {file} was not pruned: {error}.") from None


def _prune(file: Path, store: str, kept: Callable[[], Collection[str]], dry_run: bool) -> int:
    with closing(sqlite3.connect(file, timeout=_PATIENCE, autocommit=True)) as database:
        # A first server may still be making the tables.
        if not database.execute("SELECT * FROM pragma_table_info('event_resources')").fetchall():
            return 0
        recorded = database.execute(_OF_THE_STORE, [store]).fetchall()
        staying = {None, *kept()} if recorded else set()
        if not (gone := [[flow_run] for flow_run, run in recorded if run not in staying]):
            return 0
        database.execute("CREATE TEMP TABLE gone (id PRIMARY KEY)")
        database.executemany("INSERT INTO gone VALUES (?)", gone)
        database.executescript(_NIGHTS)
        (removed,) = database.execute("SELECT count(*) FROM gone").fetchone()
        if not dry_run:
            database.executescript(_REMOVAL)
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
        return int(removed)
