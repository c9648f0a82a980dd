import { useSignal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { carryOut, dismiss, isInFlight, type Request, waiting } from "../api/actions";
import { changeFailureText, failureOf, post } from "../api/client";
import { type Action, type ActionKind, ActionPath } from "../api/types";
import { Button } from "./Button";
import { Note } from "./parts";

const verbs: Record<ActionKind, string> = {
  pause: "Pause",
  resume: "Resume",
  restart: "Restart",
  stop: "Stop",
  remove: "Remove",
  reload: "Reload",
  acknowledge: "Acknowledge",
  rewind: "Rewind",
  reset: "Start over",
};

/** Asks before an action, and tells of its failure, in front of whatever the user is looking at. */
export function ActionDialog() {
  const request = waiting.value[0];
  return request ? <Question key={JSON.stringify([request.title, request.action.connector])} request={request} /> : null;
}

function Question({ request }: { request: Request }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const rewind = useSignal<Action | undefined>(undefined);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    // The page is inert until the dialog is gone.
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus({ preventScroll: true }));
  }, []);

  const {
    failure,
    action: { kind },
  } = request;
  const needsTime = kind === "rewind" && !request.action.offset;
  const action = needsTime ? rewind.value : request.action;
  const isSent = isInFlight(request.action);
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={() => dismiss(request)}>
      <h2 id="question">
        {request.title}
        {request.effect ? "?" : ""}
      </h2>
      {request.effect && <p>{request.effect}</p>}
      {needsTime && <RewindTime action={request.action} onReady={(ready) => (rewind.value = ready)} />}
      {failure && !isSent && <Note health="failed">{changeFailureText(failure)}</Note>}
      {isSent && <p class="quiet">The request has been sent. Closing this does not take it back.</p>}
      <div class="buttons">
        <Button name="dismiss" onClick={() => dismiss(request)}>
          {isSent || failure ? "Close" : "Cancel"}
        </Button>
        {/* After a conflict, the same request would be refused again. */}
        {failure?.status !== 409 && (
          <Button
            name="confirm"
            class={["remove", "stop", "reset"].includes(kind) ? "danger" : "primary"}
            busy={isSent}
            disabled={!action}
            onClick={() => carryOut(request, action)}
          >
            {failure ? "Try again" : verbs[kind]}
          </Button>
        )}
      </div>
    </dialog>
  );
}

/** A time as an input of the type datetime-local takes it. */
const localText = (time: Date) => new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);

/** Asks for the time, and passes the rewind on only once the worker has said what it would do. */
function RewindTime({ action, onReady }: { action: Action; onReady: (action?: Action) => void }) {
  const text = useSignal(localText(new Date(action.time ?? Date.now() - 3_600_000)));
  const preview = useSignal<{ text: string; failed?: boolean } | undefined>(undefined);
  useEffect(() => {
    const time = new Date(text.value);
    if (isNaN(time.getTime())) return void (preview.value = { text: "Enter a date and a time." });
    const rewind = { ...action, time: time.toISOString() };
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const answer = await post(ActionPath, { ...rewind, dry_run: true }).catch((error) => ({
        text: failureOf(error).message,
        failed: true,
      }));
      if (!isCurrent) return;
      preview.value = answer;
      if (!("failed" in answer)) onReady(rewind);
    }, 300);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [text.value]);

  return (
    <>
      <label class="field">
        <span>Go back to, in {Intl.DateTimeFormat().resolvedOptions().timeZone} time</span>
        <input
          type="datetime-local"
          step={1}
          defaultValue={text.peek()}
          onInput={(event) => {
            if (event.currentTarget.value === text.value) return;
            onReady(undefined);
            preview.value = undefined;
            text.value = event.currentTarget.value;
          }}
        />
      </label>
      <div aria-live="polite">
        {preview.value?.failed ? (
          <Note health="failed">{preview.value.text}</Note>
        ) : (
          <pre>{preview.value?.text ?? "Finding out what that would do…"}</pre>
        )}
      </div>
    </>
  );
}
