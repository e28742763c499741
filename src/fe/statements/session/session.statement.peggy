SessionStatement
  = "USE"i __ database:AnyDatabaseName? group:("@" _ @Name)? &{ return database ?? group; } {
    return { kind: 'use', database, group };
  }
  / "SYNC"i __ { return { kind: 'sync' }; }
  // What a dump puts around a table's rows, to load them faster.
  / "ALTER"i __ "TABLE"i __ TableName ("DISABLE"i / "ENABLE"i) __ "KEYS"i __ { return { kind: 'sync' }; }
  / "SET"i __ !(("PROPERTY"i / "PASSWORD"i) __) assignments:(TransactionSettings / Assignment)|1.., Comma| {
    // As in MySQL, GLOBAL or SESSION holds for the bare names after it too.
    let lasting = 'session';
    const scoped = ({ keyword, scope, name, value }) => {
      lasting = keyword ?? lasting;
      return { scope: scope ?? lasting, name, value };
    };
    return { kind: 'set', assignments: assignments.flat().map(scoped) };
  }

// A value is an expression, or null for DEFAULT.
Assignment
  = ("NAMES"i / "CHARSET"i / "CHARACTER"i __ "SET"i) __ charset:NameOrString collation:("COLLATE"i __ @NameOrString)? {
    const assign = (name, value) => ({ scope: 'session', name, value: /^default$/i.test(value) ? null : syntax.text(value) });
    const assignments = ['client', 'connection', 'results'].map((side) => assign(`character_set_${side}`, charset));
    return collation === null ? assignments : [...assignments, assign('collation_connection', collation)];
  }
  / target:(NextTransaction / Variable / keyword:Scope? name:Name { return { keyword, name }; }) ":"? "=" _
    value:("DEFAULT"i __ { return null; } / word:Name &("," / ";" / !.) &{ return target.scope !== 'user'; } { return syntax.text(word); } / Expression) {
    return { ...target, value };
  }

// As SET TRANSACTION is without SESSION.
NextTransaction = "@@" name:$(("transaction"i / "tx"i) "_" ("read_only"i / "isolation"i)) __ { return { scope: 'next transaction', name }; }

TransactionSettings = scope:Scope? "TRANSACTION"i __ settings:TransactionSetting|1.., Comma| {
  return settings.map(([name, value]) => ({ scope: scope ?? 'next transaction', name, value: syntax.text(value) }));
}

TransactionSetting
  = "ISOLATION"i __ "LEVEL"i __ words:Name|1..2| { return ['transaction_isolation', words.join('-')]; }
  / "READ"i __ mode:$("ONLY"i / "WRITE"i) __ { return ['transaction_read_only', String(/only/i.test(mode))]; }
