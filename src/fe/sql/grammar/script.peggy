{{
import { databaseIn, isOutside } from '../fe/sql/catalog-names.ts';
import { inlineAssignments, refuseAssignment } from '../fe/sql/driver-variables.ts';
import { respelled } from '../fe/sql/sql-mode.ts';
import * as syntax from '../fe/sql/syntax.ts';
import { refuseKnownStatement } from '../fe/sql/unsupported.ts';
}}

{
  // Keyed by offset, because backtracking reads the same text again.
  const parameters = new Map();
  const hints = new Map();
  const userVariables = new Set();
  const respellings = new Map();
  let nesting = 0;
  let terms = 0;
  let assignsVariable = false;
  let setsSqlMode = false;
  let needsOwnCatalog = false;

  const sqlMode = options.sqlMode ?? '';
  const ansiQuotes = sqlMode.includes('ANSI_QUOTES');
  const pipesAsConcat = sqlMode.includes('PIPES_AS_CONCAT');

  // Notes how the default mode says the same, which is how a view is stored.
  function respell(offset, length, text) {
    respellings.set(`${offset}+${length}`, { offset, length, text });
  }

  function ownDatabase({ database, followsCatalog }) {
    if (isOutside(database)) refuse('An outside catalog in this statement (its tables can only be read)');
    needsOwnCatalog ||= database === undefined || followsCatalog === true;
    return database;
  }

  // The parser's own loops make an array entry for each character, which takes seconds on a long token.
  function skip(pattern) {
    pattern.lastIndex = peg$currPos;
    if (!pattern.test(input)) return false;
    peg$currPos = pattern.lastIndex;
    return true;
  }
}

Script = _ (";" _)* script:ScriptStatement|.., !{ return setsSqlMode; } (";" _)+| restOffset:ScriptEnd {
  for (const parsed of script) parsed.terms = Math.ceil(terms);
  return { script, restOffset };
}

ScriptEnd
  = &{ return setsSqlMode; } &((";" _)+ .) &{ peg$currPos = input.length; return true; } { return offset(); }
  / (";" _)* { return undefined; }

ScriptStatement = statement:(Statement / &{ refuseKnownStatement(input, offset()); }) Counted {
  if (assignsVariable) statement = inlineAssignments(statement, userVariables.size);
  setsSqlMode = statement.kind === 'set' && statement.assignments.some(({ name }) => name.toLowerCase() === 'sql_mode');
  const parsed = { statement, text: text().trimEnd(), parameterCount: parameters.size, hints: [...hints.values()] };
  if (needsOwnCatalog) parsed.needsOwnCatalog = true;
  needsOwnCatalog = false;
  parameters.clear();
  hints.clear();
  userVariables.clear();
  assignsVariable = false;
  respellings.clear();
  return parsed;
}

WholeQuery = _ @Query
WholeExpressions = _ @Expressions
WholeColumnType = _ @ColumnType

// Every recursive rule is written `Enter @x:Rule? Leave &{ return x; }`.
Enter = &{ syntax.checkNesting(++nesting); return true; }
Leave = &{ nesting--; return true; }

Counted = &{ syntax.checkTerms(++terms); return true; }
CountedConstant = &{ syntax.checkTerms(terms += syntax.TERMS_PER_CONSTANT); return true; }
CountedToken = &{ syntax.checkTerms(terms += syntax.TERMS_PER_TOKEN); return true; }

// Other hints only advise an optimizer, and are skipped.
SetVarHint
  = "SET_VAR"i HintBlank "(" HintBlank HintAssignment|1.., "," HintBlank| ")"
  / "MAX_EXECUTION_TIME"i HintBlank "(" HintBlank value:HintWord ")" { hints.set(offset(), ['max_execution_time', value]); }
HintAssignment = name:HintWord "=" HintBlank value:HintWord { hints.set(offset(), [name.toLowerCase(), value]); }
HintWord = @($&{ return skip(/[\w.+-]+/y); } / text:$&{ return skip(/'[^']*'|"[^"]*"|`[^`]*`/y); } { return text.slice(1, -1); }) HintBlank
HintBlank = Blanks
