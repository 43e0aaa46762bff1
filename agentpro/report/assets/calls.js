// Model calls, exactly as they were sent and answered.

function callView(run, key) {
  const call = run.calls[key];
  if (!call) return notInThisPage(run, "This call is");
  const block = (title, text) => [h("h3", {}, title), h("pre", {}, text)];
  return h("div", { class: "call" },
    h("div", { class: "reply" },
      block(`Reply (${call.purpose})`, call.reply),
      Boolean(call.problem) && h("p", { class: "bad" }, `Not used: ${call.problem}.`),
      Boolean(call.reasoning) && block("Reasoning", call.reasoning),
      faint(call.model)),
    h("div", { class: "prompt" }, call.messages.map(([role, text]) => block(`Prompt: ${role}`, run.pool[text]))));
}

function callDisclosure(run, key, subject) {
  return disclosure(`call-${key}`, `Exact prompt and reply${subject ? `: ${subject}` : ""}`, callView(run, key));
}
