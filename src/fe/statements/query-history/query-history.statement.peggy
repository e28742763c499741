QueryHistoryStatement
  = ("SHOW"i __ "QUERY"i __ "PROFILE"i __ / "ANALYZE"i __ "PROFILE"i __ "FROM"i __) queryId:String {
    return { kind: 'show query profile', queryId };
  }
  / "CALL"i __ "FLUSH_AUDIT_LOG"i __ Open Close { return { kind: 'flush history' }; }
