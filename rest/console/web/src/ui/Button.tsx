import type { ComponentChildren } from "preact";
import { begin, isInFlight, type Request } from "../api/actions";
import type { Remedy, Summary } from "../api/types";
import { Icon, type IconName } from "./Icon";

interface Props {
  onClick: () => unknown;
  children?: ComponentChildren;
  /** Names the button for tests. */
  name?: string;
  class?: string;
  icon?: IconName;
  label?: string;
  busy?: boolean;
  disabled?: boolean;
  /** Lets every click count. */
  repeats?: boolean;
}

/**
 * The second click of a double click does nothing, since by then another button may be in this one's place.
 * The button is never really disabled, which would take the keyboard's focus from it.
 */
export const Button = ({ onClick, children, name, icon, label, busy, disabled, repeats, class: look = "" }: Props) => (
  <button
    type="button"
    class={`button ${look}`}
    name={name}
    aria-label={label}
    title={label}
    aria-busy={busy}
    aria-disabled={busy || disabled}
    onClick={(event) => (event.detail > 1 && !repeats) || busy || disabled || onClick()}
  >
    {icon && <Icon name={icon} />}
    {children}
  </button>
);

export const ActionButton = ({ request, ...props }: { request: Request } & Omit<Props, "onClick">) => (
  <Button {...props} name={request.action.kind} busy={isInFlight(request.action)} onClick={() => begin(request)} />
);

export const RemedyButton = ({ remedy: { label, effect, action } }: { remedy: Remedy }) => (
  <ActionButton class="small remedy" request={{ title: label, effect, action }}>
    <span class="clip">{label}</span>
  </ActionButton>
);

export function PauseButton({ connector: { name, version, target }, compact }: { connector: Summary; compact?: boolean }) {
  const [kind, verb] = target === "running" ? (["pause", "Pause"] as const) : (["resume", "Resume"] as const);
  const request = { title: `${verb} ${name}`, action: { kind, connector: name, version } };
  return compact ? (
    <ActionButton request={request} icon={kind} class="bare" label={request.title} />
  ) : (
    <ActionButton request={request} icon={kind} class="toggle">
      {verb}
    </ActionButton>
  );
}
