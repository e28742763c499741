{{
import * as syntax from '../fe/sql/syntax.ts';
import { refuseKnownStatement } from '../fe/sql/unsupported.ts';
}}

{
  // Keyed by offset, because backtracking reads the same text again.
  const parameters = new Map();
  const hints = new Map();
  let nesting = 0;
  let terms = 0;

  // The parser's own loops make an array entry for each character, which takes seconds on a long token.
  function skip(pattern) {
    pattern.lastIndex = peg$currPos;
    if (!pattern.test(input)) return false;
    peg$currPos = pattern.lastIndex;
    return true;
  }
}

Script = _ (";" _)* script:ScriptStatement|.., (";" _)+| (";" _)* {
  for (const parsed of script) parsed.terms = Math.ceil(terms);
  return script;
}

ScriptStatement = statement:(Statement / &{ refuseKnownStatement(input, offset()); }) Counted {
  const parsed = { statement, text: text().trimEnd(), parameterCount: parameters.size, hints: [...hints.values()] };
  parameters.clear();
  hints.clear();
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

// Hints other than SET_VAR only advise an optimizer, and are skipped.
SetVarHint = "SET_VAR"i HintBlank "(" HintBlank HintAssignment|1.., "," HintBlank| ")"
HintAssignment = name:HintWord "=" HintBlank value:HintWord { hints.set(offset(), [name.toLowerCase(), value]); }
HintWord = @($&{ return skip(/[\w.+-]+/y); } / text:$&{ return skip(/'[^']*'|"[^"]*"|`[^`]*`/y); } { return text.slice(1, -1); }) HintBlank
HintBlank = Blanks
