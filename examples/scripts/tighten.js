export const description = "Drafts an answer, then tightens it until the checks pass.";

export const options = {
  properties: {
    rounds: { type: "integer", minimum: 1, maximum: 10, default: 2, description: "The most rewrites." },
  },
};

export default async function (ctx) {
  let draft = await ctx.prompt(ctx.task);
  ctx.step("draft", draft.text);

  let result = await ctx.check(draft.text);
  for (let round = 1; round <= ctx.options.rounds; round++) {
    const request = `Tighten that answer, and reply with it alone.\n${result.feedback}`;
    draft = await ctx.prompt(request, { after: draft, tools: false });
    ctx.step("tightened", draft.text, { round });
    result = await ctx.check(draft.text);
    if (result.passed) break;
  }
  return draft.text;
}
