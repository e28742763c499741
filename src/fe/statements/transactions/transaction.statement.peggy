TransactionStatement
  = ("BEGIN"i __ ("WORK"i __)? / "START"i __ "TRANSACTION"i __) options:BeginOption|.., Comma?| {
    return Object.assign({ kind: 'begin' }, ...options);
  }
  / "ROLLBACK"i __ ("WORK"i __)? "TO"i __ ("SAVEPOINT"i __ &Name)? name:Name { return { kind: 'rollback to', name }; }
  / word:$("COMMIT"i / "ROLLBACK"i) __ ("WORK"i __)? chain:("AND"i __ no:("NO"i __)? "CHAIN"i __ { return !no; })?
    ("NO"i __ "RELEASE"i __ / "RELEASE"i __ { refuse(`${word.toUpperCase()} RELEASE`); })? {
    return { kind: word.toLowerCase(), chain: chain ?? false };
  }
  / "SAVEPOINT"i __ name:Name { return { kind: 'savepoint', name }; }
  / "RELEASE"i __ "SAVEPOINT"i __ name:Name { return { kind: 'release savepoint', name }; }
  / "LOCK"i __ TablesWord modes:(TableName @$("WRITE"i / "READ"i) __ ("LOCAL"i __)?)|1.., Comma| {
    return { kind: 'lock tables', writes: modes.some((mode) => /write/i.test(mode)) };
  }
  / "UNLOCK"i __ TablesWord { return { kind: 'unlock tables' }; }

TablesWord = ("TABLES"i / "TABLE"i) __

BeginOption
  = "WITH"i __ "LABEL"i __ label:NameOrString { return { label }; }
  / "WITH"i __ "CONSISTENT"i __ "SNAPSHOT"i __ { return { fixesMoment: true }; }
  / "READ"i __ mode:$("ONLY"i / "WRITE"i) __ { return { readOnly: /only/i.test(mode) }; }
