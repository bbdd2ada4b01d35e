export const description = "Drafts an answer, has a panel of readers object side by side, and revises once.";

export const options = {
  properties: {
    readers: { type: "array", items: { type: "string" }, default: ["a newcomer", "an expert"] },
    readerModel: { type: "string", description: "Default: the agent's model." },
  },
};

const objections = {
  type: "object",
  properties: { objections: { type: "array", items: { type: "string" } } },
  required: ["objections"],
};

export default async function (ctx) {
  const draft = await ctx.prompt(ctx.task);
  ctx.step("draft", draft.text);

  const ask = async (reader) => {
    const { data } = await ctx.prompt(`Task:\n${ctx.task}\n\nAnswer:\n${draft.text}`, {
      role: "reviewer",
      instructions: `Read the answer as ${reader} would. List your serious objections, if any, in JSON.`,
      model: ctx.options.readerModel,
      schema: objections,
    });
    ctx.step("objections", data.objections.join("\n"), { reader });
    return data.objections;
  };
  const raised = (await Promise.all(ctx.options.readers.map(ask))).flat();
  if (raised.length === 0) return draft.text;

  const request = `Write the answer again, meeting these objections:\n- ${raised.join("\n- ")}`;
  const revised = await ctx.prompt(request, { after: draft });
  ctx.step("answer", revised.text);
  return revised.text;
}
