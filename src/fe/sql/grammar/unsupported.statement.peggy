// What users of Doris and StarRocks may try, turned down by name and not as bad syntax.
UnsupportedStatement
  = "ANALYZE"i __ ("TABLE"i / "DATABASE"i) __ { refuse('ANALYZE (every load records its own statistics)'); }
  / "ALTER"i __ "SYSTEM"i __ "MODIFY"i __ "BACKEND"i __ { refuse("Doris's integrated mode, with its node tags,"); }
  / "ALTER"i __ "SYSTEM"i __ ("ADD"i / "DROP"i) __ role:$("FOLLOWER"i / "OBSERVER"i) __ {
    refuse(`A ${role.toUpperCase()} FE (FEs join by sharing --catalog)`);
  }
