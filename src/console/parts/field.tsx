import { createContext, type JSX } from 'preact';
import { useContext, useId } from 'preact/hooks';

/** A form's latest failure, and the id of the field that it is about. */
export const FieldProblem = createContext<{ message: string; fieldId?: string } | undefined>(undefined);

type Option = readonly [value: string, text: string];

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** What an error would call it. */
  name?: string;
  hint?: string;
  placeholder?: string;
  autocomplete?: 'username' | 'current-password' | 'new-password';
  required?: boolean;
  secret?: boolean;
  /** Makes it a choice among these. */
  options?: readonly Option[];
}

/** `none` is the text of the first, whose value is ''. */
export function optionsOf(none: string, values: readonly string[]): Option[] {
  return [['', none], ...values.map((value): Option => [value, value])];
}

/** The field that a message names first, or else one whose text it quotes. */
export function fieldBlamedBy(message: string, form: HTMLFormElement): HTMLElement | undefined {
  const fields = [...form.querySelectorAll<HTMLInputElement>('.field :is(input[type=text], select)')];
  const named = message.split(/\W+/).flatMap((word) => fields.filter(({ name }) => name && name === word));
  return named[0] ?? fields.find(({ value }) => value && message.includes(`'${value}'`));
}

export function Field({ label, onChange, hint, secret, options, placeholder, ...given }: FieldProps): JSX.Element {
  const id = useId();
  const latest = useContext(FieldProblem);
  const problem = latest?.fieldId === id ? latest.message : undefined;
  const shared = {
    id,
    autocomplete: 'off',
    ...given,
    'aria-invalid': problem !== undefined,
    'aria-describedby': (problem ?? hint) && `${id}-hint`,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onChange(currentTarget.value),
  };
  const typed = { ...shared, placeholder, spellcheck: false };
  const input = secret ? <input type="password" {...typed} /> : <input type="text" {...typed} />;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...shared}>
          {options.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      ) : (
        input
      )}
      {problem && (
        <small id={`${id}-hint`} role="alert" class="failed">
          {problem}
        </small>
      )}
      {hint && !problem && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface CheckProps {
  label: string;
  hint?: string;
  isChecked: boolean;
  onChange: (isChecked: boolean) => void;
}

export function Check({ label, hint, isChecked, onChange }: CheckProps): JSX.Element {
  return (
    <div class="check">
      <label>
        <input type="checkbox" checked={isChecked} onChange={({ currentTarget }) => onChange(currentTarget.checked)} />
        {label}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}
