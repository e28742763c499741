TaskStatement
  = "CREATE"i __ "JOB"i __ name:NameOrString properties:TableProperties? "ON"i __ schedule:JobSchedule comment:CommentClause?
    "DO"i __ body:ScheduledWrite {
    return { kind: 'create task', isJob: true, name, schedule, properties: properties ?? [], comment: comment ?? '', ...body };
  }
  / "SUBMIT"i __ "TASK"i __ name:(!(("AS"i / "SCHEDULE"i / "PROPERTIES"i) __) @TaskName)? schedule:("SCHEDULE"i __ @IntervalSchedule)?
    properties:TableProperties? "AS"i __ body:ScheduledWrite {
    return { kind: 'create task', isJob: false, name, schedule: schedule ?? { on: 'time', start: null }, properties: properties ?? [], comment: '', ...body };
  }
  / action:$("PAUSE"i / "RESUME"i) __ "JOB"i __ name:JobFilter { return { kind: 'pause task', name, pauses: /pause/i.test(action) }; }
  / "ALTER"i __ "TASK"i __ name:TaskName action:$("SUSPEND"i / "RESUME"i) __ { return { kind: 'pause task', name, pauses: /suspend/i.test(action) }; }
  / "DROP"i __ "JOB"i __ ifExists:IfExists name:JobFilter { return { kind: 'drop task', name, ifExists }; }
  / "DROP"i __ "TASK"i __ ifExists:IfExists name:TaskName Force { return { kind: 'drop task', name, ifExists }; }
  / "CANCEL"i __ "TASK"i __ name:JobFilter runId:("AND"i __ "taskId"i __ "=" _ @RunId)? { return { kind: 'cancel task', name, runId }; }

// StarRocks takes a database before the name, and ignores it.
TaskName = (Name "." _)? @NameOrString

JobFilter = "WHERE"i __ "jobName"i __ "=" _ @String

RunId = Integer / text:String { return Number(text); }

JobSchedule
  = "SCHEDULE"i __ @("AT"i __ start:ScheduleMoment { return { on: 'time', start }; } / PeriodSchedule)
  / "STREAMING"i __ { refuse('A streaming job (use Routine Load, or a schedule)'); }

PeriodSchedule = "EVERY"i __ period:SchedulePeriod start:("STARTS"i __ @ScheduleMoment)? end:("ENDS"i __ @ScheduleMoment)? {
  return { ...period, start, end };
}

IntervalSchedule = start:("START"i __ Open @ScheduleMoment Close)? "EVERY"i __ Open "INTERVAL"i __ period:SchedulePeriod Close {
  return { ...period, start, end: null };
}

SchedulePeriod = count:Integer unit:Name { return { on: 'period', count, unit: unit.toUpperCase().replace(/S$/, '') }; }

ScheduleMoment = "CURRENT_TIMESTAMP"i __ (Open Close)? { return { isNow: true }; } / text:String { return { text }; }

ScheduledWrite
  = &(("INSERT"i / "UPDATE"i / "DELETE"i / "MERGE"i / "TRUNCATE"i / "WITH"i) __ / "CREATE"i __ TableWords) write:Statement {
    return { write, sql: text().trimEnd() };
  }
  / word:Word { refuse(`Scheduling ${word.toUpperCase()}, which writes no rows,`); }
