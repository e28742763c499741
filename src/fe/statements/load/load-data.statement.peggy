LoadDataStatement = "LOAD"i __ "DATA"i __ (("LOW_PRIORITY"i / "CONCURRENT"i) __)?
  ("LOCAL"i __ / "INFILE"i __ { refuse("LOAD DATA without LOCAL, which would read a server's own file,"); }) "INFILE"i __ file:String
  replaces:("REPLACE"i __ / "IGNORE"i __ { refuse('LOAD DATA ... IGNORE (max_filter_ratio lets bad rows pass)'); })?
  "INTO"i __ "TABLE"i __ table:TableName partitions:PartitionNames? InfileCharset?
  fieldMarks:(("FIELDS"i / "COLUMNS"i) __ @FieldMark+)? lineMarks:("LINES"i __ @LineMark+)?
  skipLines:("IGNORE"i __ @Integer ("LINES"i / "ROWS"i) __)? fields:(Open @InfileField|.., Comma| Close)?
  derived:("SET"i __ @(Open @DerivedColumn|1.., Comma| Close / DerivedColumn|1.., Comma|))? properties:TableProperties? {
  const marks = Object.fromEntries([...(fieldMarks ?? []), ...(lineMarks ?? [])]);
  const lists = { fields: fields ?? [], derived: derived ?? [], properties: properties ?? [] };
  return { kind: 'load data', file, replaces: replaces !== null, table, partitions, marks, skipLines: skipLines ?? 0, ...lists };
}

// `binary` asks that nothing be converted.
InfileCharset = ("CHARACTER"i __ "SET"i / "CHARSET"i) __ name:NameOrString {
  if (!/^(utf8(mb[34])?|ascii|binary)$/i.test(name)) refuse(`The character set ${name} (save the file as UTF-8)`);
}

FieldMark = @(
    "TERMINATED"i { return 'fieldEnd'; }
  / ("OPTIONALLY"i __)? "ENCLOSED"i { return 'enclose'; }
  / "ESCAPED"i { return 'escape'; }
) __ "BY"i __ @InfileMark

LineMark = @("TERMINATED"i { return 'lineEnd'; } / "STARTING"i { return 'lineStart'; }) __ "BY"i __ @InfileMark

// In hexadecimal digits.
InfileMark
  = "0x" @$([0-9A-Fa-f] [0-9A-Fa-f])+ __
  / "X'"i @$([0-9A-Fa-f] [0-9A-Fa-f])* "'" _
  / ['"] bytes:("\\x"i @$([0-9A-Fa-f] [0-9A-Fa-f])+)+ ['"] _ { return bytes.join(''); }
  / text:String { return Buffer.from(text).toString('hex'); }

InfileField = @("@" name:NameOrString { return { name: name.toLowerCase(), isVariable: true }; } / name:Name { return { name }; }) Counted
