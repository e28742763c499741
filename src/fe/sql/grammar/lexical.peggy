// Keywords are written `"SELECT"i __`. Every token rule also consumes the blanks after it.

_ "blank" = [ \t\r\n\f]* (&[#/-] Comment [ \t\r\n\f]*)*

// The end of a keyword.
__ = !WordCharacter _

Comment
  = ("#" / "--" &([ \t\r\n] / !.)) [^\n]*
  / "/*" ("+" HintBlank (SetVarHint HintBlank / !"SET_VAR"i !"*/" .)* / ([^*]+ / "*" !"/")*) "*/"

WordCharacter = [A-Za-z0-9_$\u0080-\uffff]

Comma = "," _
Open = "(" _
Close = ")" _

// Any word, reserved or not.
Name "name"
  = "`" text:$([^`] / "``")+ "`" _ { return text.replaceAll('``', '`'); }
  / !([0-9]+ !WordCharacter) @$WordCharacter+ _

// A name that is quoted or not reserved.
Identifier "name" = &"`" @Name / !Number @name:Name !{ return syntax.RESERVED_WORDS.has(name.toLowerCase()); }

Identifiers = Open @Name|1.., Comma| Close

// Doris calls its own catalog `internal`.
TableName = (("internal" / "`internal`") _ "." _ &(Name "."))? first:Name second:("." _ @Name)? {
  return second === null ? { name: first } : { database: first, name: second };
}

String "string" = text:("'" @$([^'\\]+ / "\\" . / "''")* "'" / '"' @$([^"\\]+ / "\\" . / '""')* '"') _ {
  const quote = input[offset()];
  const escapes = { 0: '\0', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a', '%': '\\%', _: '\\_' };
  return text.replace(/\\(.)|''|""/gs, (match, escaped) => {
    if (escaped !== undefined) return escapes[escaped] ?? escaped;
    return match[0] === quote ? quote : match;
  });
}

NameOrString = Name / String

Number "number" = @$(([0-9]+ ("." [0-9]*)? / "." [0-9]+) ([eE] [+-]? [0-9]+)?) __

Integer "integer" = digits:$[0-9]+ __ { return Number(digits); }

// ("key" = "value", ...) as a list of pairs, so that a repeated key can be refused.
Properties = Open @(@NameOrString "=" _ @String)|.., Comma| Comma? Close

IfExists = found:("IF"i __ "EXISTS"i __)? { return found !== null; }
IfNotExists = found:("IF"i __ "NOT"i __ "EXISTS"i __)? { return found !== null; }
