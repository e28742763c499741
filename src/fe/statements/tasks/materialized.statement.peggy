MaterializedStatement
  = "CREATE"i __ MaterializedView ifNotExists:IfNotExists view:TableName columns:(Open @ViewColumn|1.., Comma| Close)?
    parts:MaterializedClause* ("AS"i __)? body:ViewQuery {
    const names = parts.flatMap(Object.keys);
    if (new Set(names).size < names.length) error('a clause is repeated');
    const { isDeferred, refresh, ...clauses } = Object.assign({ properties: [], comment: '' }, ...parts);
    if (isDeferred === undefined && !refresh && !clauses.distribution && !clauses.partitioning) {
      refuse('A synchronous view (give CREATE MATERIALIZED VIEW a clause such as REFRESH ON COMMIT, and read it by its name)');
    }
    return { kind: 'create materialized view', view, ifNotExists, columns, clauses, refresh: { isDeferred, ...refresh }, ...body };
  }
  / "REFRESH"i __ MaterializedView view:TableName scope:RefreshScope? force:Force
    mode:("WITH"i __ @$("SYNC"i / "ASYNC"i) __ "MODE"i __)? {
    return { kind: 'refresh materialized view', view, request: { ...scope, ...(force && { isForced: true }) }, waits: /^sync/i.test(mode) };
  }
  / "ALTER"i __ MaterializedView view:TableName change:MaterializedChange { return { view, ...change }; }
  / action:$("PAUSE"i / "RESUME"i) __ MaterializedView "JOB"i __ "ON"i __ view:TableName {
    return { kind: 'alter materialized view', view, pauses: /pause/i.test(action) };
  }
  / "CANCEL"i __ "REFRESH"i __ MaterializedView view:TableName Force { return { kind: 'cancel refresh', view, runId: null }; }
  / "CANCEL"i __ MaterializedView "TASK"i __ runId:RunId "ON"i __ view:TableName { return { kind: 'cancel refresh', view, runId }; }
  / "DROP"i __ MaterializedView ifExists:IfExists view:TableName NoBaseTable Force { return { kind: 'drop materialized view', view, ifExists }; }
  / "SHOW"i __ "CREATE"i __ MaterializedView view:TableName NoBaseTable { return { kind: 'show create materialized view', view }; }
  / "SHOW"i __ "MATERIALIZED"i __ "VIEW"i "S"i? __ database:InDatabase? filter:ShowFilter { return { kind: 'show materialized views', database, filter }; }

MaterializedView = "MATERIALIZED"i __ "VIEW"i __

NoBaseTable = ("ON"i __ { refuse('A synchronous materialized view'); })?

MaterializedClause
  = "BUILD"i __ isDeferred:BuildMoment { return { isDeferred }; }
  / refresh:RefreshClause { return { refresh }; }
  / (("DUPLICATE"i __)? "KEY"i / "ORDER"i __ "BY"i) __ keyColumns:Identifiers { return { keyColumns }; }
  / comment:CommentClause { return { comment }; }
  / partitioning:PartitionClause { return { partitioning }; }
  / distribution:Distribution { return { distribution }; }
  / properties:TableProperties { return { properties }; }

BuildMoment = "IMMEDIATE"i __ { return false; } / "DEFERRED"i __ { return true; }

RefreshClause = "REFRESH"i __ isDeferred:BuildMoment? method:(@$("COMPLETE"i / "AUTO"i) __)? schedule:RefreshSchedule? {
  return { ...(isDeferred !== null && { isDeferred }), ...(method && { isComplete: /complete/i.test(method) }), ...(schedule && { schedule }) };
}

RefreshSchedule
  = ("ON"i __)? "MANUAL"i __ { return { on: 'manual' }; }
  / "ON"i __ "SCHEDULE"i __ @PeriodSchedule
  / ("ASYNC"i / "SCHEDULE"i) __ @IntervalSchedule
  / ("ON"i __ "COMMIT"i / "ASYNC"i) __ { return { on: 'commit' }; }
  / "INCREMENTAL"i __ { refuse('REFRESH INCREMENTAL'); }

RefreshScope
  = "AUTO"i __ { return {}; }
  / "COMPLETE"i __ { return { isForced: true }; }
  / PartitionWord "START"i __ Open from:String Close "END"i __ Open to:String Close { return { between: [from, to] }; }
  / PartitionWord partitions:PartitionList { return { partitions, isForced: true }; }

MaterializedChange
  = "RENAME"i __ ("TO"i __)? newName:Name { return { kind: 'rename materialized view', newName }; }
  / "SWAP"i __ "WITH"i __ other:Name { return { kind: 'replace materialized view', other, properties: [] }; }
  / "REPLACE"i __ "WITH"i __ MaterializedView other:Name properties:TableProperties? {
    return { kind: 'replace materialized view', other, properties: properties ?? [] };
  }
  / refresh:RefreshClause { return { kind: 'alter materialized view', refresh }; }
  / "SET"i __ properties:Properties { return { kind: 'alter materialized view', properties }; }
  / word:$("ACTIVE"i / "INACTIVE"i) __ { return { kind: 'alter materialized view', pauses: /^in/i.test(word) }; }
