SessionStatement
  = "USE"i __ database:DatabaseName? group:("@" _ @Name)? &{ return database ?? group; } {
    return { kind: 'use', database, group };
  }
  / ("SWITCH"i / "SET"i __ "CATALOG"i) __ (Catalog / ("'internal'" / '"internal"') _ / NameOrString { refuse('A catalog other than internal'); }) {
    return { kind: 'sync' };
  }
  / "SYNC"i __ { return { kind: 'sync' }; }
  / "SET"i __ !(("PROPERTY"i / "PASSWORD"i) __) assignments:(TransactionSettings / Assignment)|1.., Comma| {
    // As in MySQL, GLOBAL or SESSION holds for the bare names after it too.
    let lasting = 'session';
    const scoped = ({ keyword, scope, name, value }) => {
      lasting = keyword ?? lasting;
      return { scope: scope ?? lasting, name, value };
    };
    return { kind: 'set', assignments: assignments.flat().map(scoped) };
  }
  / ("BEGIN"i __ ("WORK"i __)? / "START"i __ "TRANSACTION"i __) ("WITH"i __ { refuse('A transaction that spans statements'); })?
    mode:("READ"i __ @("ONLY"i / "WRITE"i) __)? {
    return { kind: 'begin', readOnly: mode?.toLowerCase() === 'only' };
  }
  / word:$("COMMIT"i / "ROLLBACK"i) __ ("WORK"i __)? { return { kind: word.toLowerCase() }; }

// A value is an expression, or null for DEFAULT.
Assignment
  = ("NAMES"i / "CHARSET"i / "CHARACTER"i __ "SET"i) __ charset:NameOrString collation:("COLLATE"i __ @NameOrString)? {
    const assign = (name, value) => ({ scope: 'session', name, value: /^default$/i.test(value) ? null : syntax.text(value) });
    const assignments = ['client', 'connection', 'results'].map((side) => assign(`character_set_${side}`, charset));
    return collation === null ? assignments : [...assignments, assign('collation_connection', collation)];
  }
  / target:(Variable / keyword:Scope? name:Name { return { keyword, name }; }) ":"? "=" _
    value:("DEFAULT"i __ { return null; } / word:Name &("," / ";" / !.) &{ return target.scope !== 'user'; } { return syntax.text(word); } / Expression) {
    return { ...target, value };
  }

TransactionSettings = scope:Scope? "TRANSACTION"i __ settings:TransactionSetting|1.., Comma| {
  return settings.map(([name, value]) => ({ scope: scope ?? 'session', name, value: syntax.text(value) }));
}

TransactionSetting
  = "ISOLATION"i __ "LEVEL"i __ words:Name|1..2| { return ['transaction_isolation', words.join('-')]; }
  / "READ"i __ mode:$("ONLY"i / "WRITE"i) __ { return ['transaction_read_only', String(/only/i.test(mode))]; }
