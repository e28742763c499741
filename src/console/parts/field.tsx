import type { JSX } from 'preact';
import { useId } from 'preact/hooks';

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  hint?: string;
  placeholder?: string;
  autocomplete?: 'username' | 'current-password' | 'new-password';
  required?: boolean;
  secret?: boolean;
  /** Makes it a choice among these. */
  options?: readonly (readonly [value: string, text: string])[];
}

export function Field({ label, onChange, hint, secret, options, placeholder, ...given }: FieldProps): JSX.Element {
  const id = useId();
  const shared = {
    id,
    autocomplete: 'off',
    ...given,
    'aria-describedby': hint && `${id}-hint`,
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
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
