// Keywords are written `"SELECT"i __`. Every token rule also consumes the blanks after it.

_ "blank" = Blanks (&[#/-] Comment Blanks)*

Blanks = CountedToken ([ \t\r\n\f] &{ return skip(/[ \t\r\n\f]*/y); })?

// The end of a keyword.
__ = !WordCharacter _

Comment
  = ("#" / "--" &([ \t\r\n] / !.)) &{ return skip(/[^\n]*/y); }
  // Those that hold SQL have been opened before the text gets here.
  / "/*" !("M"? "!" !{ return options.isStored; }) ("+" HintBlank (SetVarHint HintBlank / !"SET_VAR"i !"*/" . CountedToken)* / &{ return skip(/.*?(?=\*\/)/sy); }) "*/"

WordCharacter = [A-Za-z0-9_$\u0080-\uffff]

Word = $(WordCharacter &{ return skip(/[\w$\u0080-\uffff]*/y); })
Digits = $([0-9] &{ return skip(/\d*/y); })

Comma = "," _
Open = "(" _
Close = ")" _

// Any word, reserved or not.
Name "name"
  = "`" text:$(([^`] / "``") &{ return skip(/[^`]*/y); } CountedToken)+ "`" _ { return syntax.checkedName(text.replaceAll('``', '`')); }
  / &{ return ansiQuotes; } @QuotedName _
  // A longer word may yet be a hexadecimal literal, so it is no error here.
  / !(Digits !WordCharacter) @word:Word &{ return syntax.fitsName(word); } _

// A backslash is no escape in a name, so one before a quote would end the name where a string would go on.
QuotedName = '"' quoted:$(([^"\\] / "\\" [^"] / '""') &{ return skip(/[^"\\]*/y); } CountedToken)+ '"' {
  const name = syntax.checkedName(quoted.replaceAll('""', '"'));
  respell(offset(), quoted.length + 2, `\`${name.replaceAll('`', '``')}\``);
  return name;
}

// A name that is quoted or not reserved.
Identifier "name" = &[`"] @Name / !Number @name:Name !{ return syntax.RESERVED_WORDS.has(name.toLowerCase()); }

Identifiers = Open @Name|1.., Comma| Close

// What Doris and StarRocks call their own.
OwnCatalog = "internal" / "default_catalog"

Catalog "name" = OwnCatalog __ / "`" OwnCatalog "`" _

AnyDatabaseName = first:Name second:("." _ @Name)? { return second === null ? databaseIn(null, first) : databaseIn(first, second); }

AnyTableName = first:Name second:("." _ @Name)? third:(&{ return second !== null; } "." _ @Name)? {
  if (second === null) return { name: first };
  return third === null ? { database: first, followsCatalog: true, name: second } : { ...databaseIn(first, second), name: third };
}

// Most statements work only on the cluster's own databases and tables.
DatabaseName = named:AnyDatabaseName { return ownDatabase(named); }

TableName = named:AnyTableName {
  const database = ownDatabase(named);
  return database === undefined ? named : { database, name: named.name };
}

String "string" = text:("'" @$(([^'\\] / "\\" . / "''") &{ return skip(/[^'\\]*/y); } CountedToken)* "'" / '"' @$(([^"\\] / "\\" . / '""') &{ return skip(/[^"\\]*/y); } CountedToken)* '"') _ {
  const quote = input[offset()];
  const escapes = { 0: '\0', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a', '%': '\\%', _: '\\_' };
  return text.replace(/\\(.)|''|""/gs, (match, escaped) => {
    if (escaped !== undefined) return escapes[escaped] ?? escaped;
    return match[0] === quote ? quote : match;
  });
}

// Where a name could stand too. Elsewhere double quotes make a string in any mode, as SHOW CREATE TABLE writes them.
StringValue = !('"' &{ return ansiQuotes; }) @String

NameOrString = Name / String

Number "number" = @$((Digits ("." Digits?)? / "." Digits) ([eE] [+-]? Digits)?) __

Integer "integer" = digits:Digits __ { return Number(digits); }

// ("key" = "value", ...) as a list of pairs, so that a repeated key can be refused.
Properties = Open @(@NameOrString "=" _ @String)|.., Comma| Comma? Close

IfExists = found:("IF"i __ "EXISTS"i __)? { return found !== null; }
IfNotExists = found:("IF"i __ "NOT"i __ "EXISTS"i __)? { return found !== null; }
