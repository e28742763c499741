HistoryStatement
  = "SHOW"i __ "HISTORY"i __ table:InAnyTable where:Where? limit:("LIMIT"i __ @Integer)? {
    return { kind: 'show history', table, where, limit };
  }
  / "RESTORE"i __ "TABLE"i __ table:TableName "TO"i __ asOf:AsOf { return { kind: 'restore table', table, asOf }; }
