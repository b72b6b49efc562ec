// The inputs of one condition. `builder` has the vocabulary, and `save` or `redraw` is called after each change.

import { button, chips, element, input, select } from "./controls.js";
import { FIGURES, blankGroup, figureOf } from "./tree.js";

const DAY_TESTS = ["within", "older_than", "anniversary"];
const NESTED_TYPES = ["json", "coordinates"];
const NAMED = {
  list: { label: "List", yes: "is on", no: "is not on" },
  segment: { label: "Segment", yes: "is in", no: "is not in" },
  source: { label: "Source", yes: "comes from", no: "does not come from" },
  campaign: { label: "Campaign", yes: "was sent", no: "was not sent" },
};
const QUESTIONS = {
  some: "happened",
  none: "did not happen",
  not_followed_by: "was not followed by",
  count: "how many times",
  sum: "sum of",
  average: "average of",
  min: "lowest or earliest",
  max: "highest or latest",
};
const COMPUTATIONS = {
  count: "How many",
  sum: "Sum of",
  average: "Average of",
  min: "Lowest",
  max: "Highest",
  first: "First",
  last: "Latest",
  most_frequent: "Most frequent",
};

const setter = (builder, condition, key) => (text) => {
  condition[key] = text;
  builder.save();
};

const shapeOf = (test) => (DAY_TESTS.includes(test) ? "days" : ({ in: "several", set: "none", unset: "none" }[test] ?? "one"));

const valueInputs = (builder, condition, subject, suggest) => {
  const { value } = condition;
  const onText = setter(builder, condition, "value");
  const shape = shapeOf(condition.is);
  if (shape === "none") return [];
  if (shape === "days") return [input("Days", value, onText, { className: "days" }), "days"];
  if (shape === "several") return chips([value ?? []].flat(), onText, { suggest });
  if (subject.choices?.length) return select("Value", subject.choices, String(value ?? ""), onText);
  if (subject.isYearly) return input("Value", value, onText, { placeholder: "14 March" });
  if (["date", "datetime"].includes(subject.type)) {
    return input("Value", value, onText, { type: /^(\d{4}-\d\d-\d\d)?$/.test(value ?? "") ? "date" : "text" });
  }
  return input("Value", value, onText, ["integer", "number"].includes(subject.type) ? { inputMode: "decimal" } : { suggest });
};

const testInputs = (builder, condition, subject, suggest) => {
  const { tests, words, dateWords } = builder.vocabulary;
  const isDate = ["date", "datetime"].includes(subject.type);
  const offered = (tests[subject.type] ?? tests.any).filter((test) => !(isDate && ["contains", "starts_with"].includes(test)));
  const onTest = (test) => {
    const [before, after] = [condition.is, test].map(shapeOf);
    const values = [condition.value ?? []].flat().filter((value) => value !== "");
    const isKept = before === after || ![before, after].includes("days");
    Object.assign(condition, { is: test, value: after === "several" ? (isKept ? values : []) : isKept ? values[0] : "" });
    if (after === "none") delete condition.value;
    builder.redraw();
  };
  const choices = offered.map((test) => [test, (isDate && dateWords[test]) || words[test]]);
  return [select("Test", choices, condition.is, onTest), valueInputs(builder, condition, subject, suggest)];
};

const windowInputs = (builder, condition) => {
  const onChoice = (choice) => {
    if (choice) condition.within = 30;
    else delete condition.within;
    builder.redraw();
  };
  const hasWindow = "within" in condition;
  return element(
    "span",
    { className: "rule-line" },
    select("When", [["", "at any time"], ["within", "in the last"]], hasWindow ? "within" : "", onChoice),
    hasWindow && [input("Days back", condition.within, setter(builder, condition, "within"), { className: "days" }), "days"],
  );
};

const eventName = (builder, condition, key, label) =>
  input(label, condition[key], setter(builder, condition, key), { placeholder: "event", suggest: () => builder.events });

const propertyName = (builder, event, condition, key, offersTime) => {
  const suggest = async () => [...(offersTime ? ["time"] : []), ...(await builder.suggest({ about: "properties", event: event.event }))];
  const onText = (text) => {
    // The tests for a time are others.
    const changesType = (condition[key] === "time") !== (text === "time");
    condition[key] = text;
    if (changesType) builder.redraw();
    else builder.save();
  };
  return input("Property", condition[key], onText, { placeholder: "property", suggest });
};

const figureProperty = (builder, condition) => {
  const figure = figureOf(condition);
  const offersTime = ["min", "max", "first", "last"].includes(figure);
  return figure && figure !== "count" && propertyName(builder, condition, condition, figure, offersTime);
};

const setFigure = (condition, figure) => {
  const property = condition[figureOf(condition)];
  for (const key of FIGURES) delete condition[key];
  if (figure) condition[figure] = figure === "count" || (typeof property === "string" ? property : "");
};

const propertyConditions = (builder, row, level) => {
  if (row.where?.items.length) return builder.group(row.where, level, row.condition);
  return button("+ Only where…", () => {
    row.where = blankGroup("all");
    builder.redraw(row.where.items[0]);
  });
};

const eventInputs = (builder, row, level) => {
  const { condition } = row;
  const figure = figureOf(condition);
  const question = figure || ("not_followed_by" in condition ? "not_followed_by" : row.negated ? "none" : "some");
  const onQuestion = (choice) => {
    const asksForFigure = FIGURES.includes(choice);
    setFigure(condition, asksForFigure ? choice : "");
    for (const key of asksForFigure ? ["not_followed_by"] : ["not_followed_by", "is", "value"]) delete condition[key];
    if (asksForFigure) condition.is ??= "gte";
    if (choice === "not_followed_by") condition.not_followed_by = "";
    row.negated = choice === "none";
    builder.redraw();
  };
  const isTime = condition[figure] === "time";
  return [
    eventName(builder, condition, "event", "Event"),
    windowInputs(builder, condition),
    select("Question", Object.entries(QUESTIONS), question, onQuestion),
    question === "not_followed_by" && eventName(builder, condition, question, "Later event"),
    figureProperty(builder, condition),
    figure && testInputs(builder, condition, { type: isTime ? "datetime" : "number" }),
    propertyConditions(builder, row, level),
  ];
};

export const computeInputs = (builder, row) => {
  const { condition } = row;
  const onFigure = (figure) => {
    setFigure(condition, figure);
    builder.redraw();
  };
  return [
    select("Figure", Object.entries(COMPUTATIONS), figureOf(condition), onFigure),
    figureProperty(builder, condition),
    "of the events",
    eventName(builder, condition, "event", "Event"),
    windowInputs(builder, condition),
    propertyConditions(builder, row, 0),
  ];
};

// A source's columns bring their `values` along, and may have points in their names.
const fieldNamed = (builder, path) => {
  const column = builder.vocabulary.fields.find((one) => one.values && one.name.toLowerCase() === path.toLowerCase());
  if (column || !builder.vocabulary.suggestionsUrl) return column ?? { name: path, type: "any", values: [] };
  const name = path.split(".")[0];
  return builder.vocabulary.fields.find((one) => one.name.toLowerCase() === name.toLowerCase()) ?? { name, type: "any" };
};

const fieldInputs = (builder, { condition }) => {
  const field = fieldNamed(builder, condition.field);
  if (field.values) return testInputs(builder, condition, field, async () => field.values);
  const member = condition.field.split(".").slice(1).join(".");
  const onMember = (text) => setter(builder, condition, "field")(text ? `${field.name}.${text}` : field.name);
  const members = () => builder.suggest({ about: "members", path: field.name });
  const hasMembers = NESTED_TYPES.includes(field.type) || member;
  const values = (typed) => builder.suggest({ about: "values", path: condition.field, typed });
  return [
    hasMembers && input("Member", member, onMember, { placeholder: "any member", suggest: members }),
    testInputs(builder, condition, hasMembers ? { type: "any" } : field, values),
  ];
};

const namedInputs = (builder, row) => {
  const { kind, condition } = row;
  const { label, yes, no } = NAMED[kind];
  const onSense = (choice) => {
    row.negated = choice === "no";
    builder.save();
  };
  return [
    select("Test", [["yes", yes], ["no", no]], row.negated ? "no" : "yes", onSense),
    select(label, builder.vocabulary.names[kind], condition[kind], setter(builder, condition, kind)),
    kind === "campaign" && windowInputs(builder, condition),
  ];
};

const mailableInputs = (builder, { condition }) => {
  const onChoice = (choice) => setter(builder, condition, "mailable")(choice === "true");
  return select("Test", [["true", "allows mail"], ["false", "does not allow mail"]], String(condition.mailable), onChoice);
};

const firstCondition = (builder, subject) => {
  const [kind, name] = subject.split(/:(.*)/);
  if (kind === "field") {
    const { type, values } = fieldNamed(builder, name);
    return { field: name, is: !/^date/.test(type) ? "eq" : values ? "gte" : "within" };
  }
  if (kind === "event") return { event: builder.knownEvents[0] ?? "" };
  return { [kind]: kind === "mailable" || (builder.vocabulary.names[kind][0]?.[0] ?? "") };
};

// A vocabulary without `names` offers only its fields.
const subjectSelect = (builder, row) => {
  const { fields, names } = builder.vocabulary;
  const named = Object.entries(NAMED).filter(([kind]) => names?.[kind].length);
  const others = names ? [["event", "Event"], ...named.map(([kind, { label }]) => [kind, label]), ["mailable", "Consent"]] : [];
  const choices = [
    ...(row.kind ? [] : [["", "Choose…"]]),
    ...others.map((choice) => [...choice, "Purchases, lists and mail"]),
    ...fields.map(({ name, label, group }) => [`field:${name}`, label, group]),
  ];
  const field = row.kind === "field" && fieldNamed(builder, row.condition.field);
  if (field && !field.label) choices.push([`field:${field.name}`, field.name]);
  return select("About", choices, field ? `field:${field.name}` : row.kind, (subject) => {
    Object.assign(row, { kind: subject.split(":")[0], negated: false, where: undefined, condition: firstCondition(builder, subject) });
    builder.redraw();
  });
};

// Inside an event's conditions, `event` is that event's condition.
export const rowInputs = (builder, row, level, event) => {
  if (!event) {
    const inputs = { field: fieldInputs, event: eventInputs, mailable: mailableInputs }[row.kind] ?? namedInputs;
    return [subjectSelect(builder, row), row.kind && inputs(builder, row, level)];
  }
  if (!row.kind) Object.assign(row, { kind: "field", condition: { field: "", is: "eq" } });
  const { condition } = row;
  const values = (typed) => builder.suggest({ about: "values", event: event.event, path: condition.field, typed });
  return [
    propertyName(builder, event, condition, "field", true),
    testInputs(builder, condition, { type: condition.field === "time" ? "datetime" : "any" }, values),
  ];
};
