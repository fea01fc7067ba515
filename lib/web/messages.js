// All that an approver reads, in English and in Brazilian Portuguese.
"use strict";

const SENTENCES = {
  approve: ["Approve", "Aprovar"],
  reject: ["Reject", "Rejeitar"],
  comment: ["Comment", "Comentário"],
  optional: ["(optional)", "(opcional)"],
  neededToReject: ["(needed to reject)", "(obrigatório para rejeitar)"],
  yes: ["Yes", "Sim"],
  no: ["No", "Não"],
  requestedBy: ["Requested by", "Solicitado por"],
  deadline: ["Deadline", "Prazo"],
  approvals: ["Approvals", "Aprovações"],
  step: ["Step {number}", "Etapa {number}"],
  progress: ["{count} of {need}", "{count} de {need}"],
  group: ["anyone in {group}", "qualquer pessoa de {group}"],
  approvedBy: ["Approved by {by}", "Aprovado por {by}"],
  rejectedBy: ["Rejected by {by}", "Rejeitado por {by}"],
  edited: ["{label} was changed from {from} to {to}.", "{label}: alterado de {from} para {to}."],
  lowerHint: ["You can approve this, or less.", "Você pode aprovar este valor ou um menor."],
  anyHint: ["You can change this before you approve.", "Você pode alterar isto antes de aprovar."],
  answeringAs: ["You answer as {by}.", "Você responde como {by}."],
  mayStillReject: [
    "You have approved. Until the request is decided, you can still reject it.",
    "Você aprovou. Até a decisão, ainda pode rejeitar a solicitação.",
  ],
  recorded: ["Your answer is recorded", "Sua resposta foi registrada"],
  notRecorded: ["What you just sent was not recorded.", "O que você acabou de enviar não foi registrado."],
  youTyped: ["You typed: {text}", "Você digitou: {text}"],
  escalates: ["later also {names}", "depois também {names}"],
  youApproved: ["You approved “{title}”.", "Você aprovou “{title}”."],
  youRejected: ["You rejected “{title}”.", "Você rejeitou “{title}”."],
  commentNeeded: ["Say in the comment why you reject it.", "Informe no comentário o motivo da rejeição."],
  commentTooLong: ["The comment is too long. Shorten it.", "O comentário é longo demais. Encurte-o."],
  badNumber: ["{label} must be a number written like {example}.", "{label}: escreva um número como {example}."],
  notLower: ["{label} must be from 0 to {most}.", "{label}: o valor deve ficar entre 0 e {most}."],
  badValue: [
    "{label} must be the same kind of value as it is now.",
    "{label}: o valor deve ser do mesmo tipo que o atual.",
  ],

  not_found: ["This request is no longer available", "Esta solicitação não está mais disponível"],
  decided: ["This request was decided by others", "Esta solicitação foi decidida por outras pessoas"],
  expired: ["This request has expired", "Esta solicitação expirou"],
  requester: [
    "You asked for this, so you cannot answer it",
    "Você fez esta solicitação, por isso não pode respondê-la",
  ],
  already_answered: ["You have already answered", "Você já respondeu"],
  not_an_approver: [
    "This request is not waiting for your answer",
    "Esta solicitação não está aguardando a sua resposta",
  ],
  changed: [
    "The request has changed since you opened it. Read it again before you answer.",
    "A solicitação mudou desde que você a abriu. Leia de novo antes de responder.",
  ],
  edit_refused: [
    "This change is not allowed. Someone may have approved in the meantime.",
    "Esta alteração não é permitida. Alguém pode ter aprovado nesse meio-tempo.",
  ],
  cancelled: ["This request was cancelled", "Esta solicitação foi cancelada"],

  wasApproved: ["The request was approved.", "A solicitação foi aprovada."],
  wasRejected: ["The request was rejected.", "A solicitação foi rejeitada."],
  wasStopped: ["Another answer stopped it.", "Outra resposta interrompeu a solicitação."],
  wasVetoed: ["An event stopped the request.", "Um evento interrompeu a solicitação."],
  wasFailed: [
    "It was approved, and could not be carried out.",
    "A solicitação foi aprovada, mas não pôde ser executada.",
  ],
  wasUnfinished: [
    "It was decided, and could not be carried out.",
    "A solicitação foi decidida, mas não pôde ser executada.",
  ],
  wasCancelled: ["The request was cancelled.", "A solicitação foi cancelada."],
  wasDecided: ["The request is decided.", "A solicitação foi decidida."],
  ranOut: ["Its time ran out before it was decided.", "O prazo terminou antes da decisão."],
  gone: [
    "It ended some time ago, or its record is gone.",
    "A solicitação terminou há algum tempo, ou o registro não existe mais.",
  ],
  stillOpen: ["It is waiting for other people.", "A solicitação está aguardando outras pessoas."],
  movedOn: ["The request has moved on to another step.", "A solicitação passou para outra etapa."],
  nothingMore: ["It needs nothing more from you.", "A solicitação não precisa de mais nada de você."],

  inbox: ["Waiting for your answer", "Aguardando a sua resposta"],
  inboxEmpty: ["Nothing is waiting for you.", "Não há solicitações pendentes."],
  toInbox: ["Back to your inbox", "Voltar à sua caixa de entrada"],
  nextPage: ["Next page", "Próxima página"],

  needsOne: ["The request needs 1 more answer.", "A solicitação precisa de mais 1 resposta."],
  needsMore: ["The request needs {count} more answers.", "A solicitação precisa de mais {count} respostas."],
  taken: ["Someone else has answered in your place", "Outra pessoa respondeu no seu lugar"],
  choiceTaken: [
    "Someone else has already answered “{label}” in your place.",
    "Outra pessoa já respondeu “{label}” no seu lugar.",
  ],
  choiceLeftOut: [
    "“{label}” is left out: the request is not waiting for it. If you need it, ask for a new link.",
    "“{label}” não aparece: a solicitação não aguarda essa resposta. Se precisar, peça um novo link.",
  ],
  choiceDropped: ["Your “{label}” was not recorded.", "Sua resposta “{label}” não foi registrada."],
  youChose: ["You answered “{label}” on {time}.", "Você respondeu “{label}” em {time}."],
  youAnswered: ["You answered on {time}.", "Você respondeu em {time}."],
  youStopped: ["That stopped the request.", "Isso interrompeu a solicitação."],
  nextRound: [
    "The request has moved on. Your link can answer its next round.",
    "A solicitação avançou. Seu link pode responder à próxima rodada.",
  ],
  askingAgain: [
    "You answered an earlier round of this request. It is now asking again.",
    "Você respondeu a uma rodada anterior. A solicitação pede uma nova resposta.",
  ],
  voteDropped: [
    "Your answer was not recorded: the request had changed, or had just expired.",
    "Sua resposta não foi registrada: a solicitação mudou ou acabou de expirar.",
  ],
  otherStep: [
    "It is at a step that this link is not for. If you expected to answer, ask for a new link.",
    "A solicitação está em uma etapa que não é a deste link. Se você esperava responder, peça um novo link.",
  ],
  mismatched: ["This link does not match the request", "Este link não corresponde à solicitação"],
  askForLink: ["Ask for a new link.", "Peça um novo link."],
  finalAnswer: [
    "You answer as {by}, and cannot change it afterwards.",
    "Você responde como {by} e não poderá mudar depois.",
  ],
  heardSoFar: [
    "It has {count} of the {need} answers that it needs.",
    "A solicitação tem {count} das {need} respostas necessárias.",
  ],

  badLink: ["This link is not valid", "Este link não é válido"],
  badLinkAdvice: [
    "Check that you have the whole of it, or ask for a new one.",
    "Confira se ele está completo, ou peça um novo.",
  ],
  notYours: ["This link is not for you", "Este link não é para você"],
  notYoursAdvice: ["Sign in as the person to whom it was sent.", "Entre com a conta da pessoa que o recebeu."],
  signedOut: ["You are not signed in", "Você não entrou na sua conta"],
  signedOutAdvice: ["Sign in, and open this page again.", "Entre na sua conta e abra esta página de novo."],
  refused: ["This cannot be done", "Não é possível fazer isto"],
  otherSite: ["This came from another site", "Isto veio de outro site"],
  tooLong: ["This is too long", "Isto é longo demais"],
  tryAgain: [
    "Nothing changed. Open the page again, and try once more.",
    "Nada mudou. Abra a página de novo e tente outra vez.",
  ],
  misconfigured: ["This server is not set up for the queue", "Este servidor não está configurado para a fila"],
  misconfiguredAdvice: ["Nothing changed. Its log says why.", "Nada mudou. O log dele explica o motivo."],
  unavailable: ["The service is unavailable", "O serviço está indisponível"],
  unavailableAdvice: [
    "Redis is down, or refused the request. Try again in a moment.",
    "O Redis está fora do ar ou recusou o pedido. Tente de novo em instantes.",
  ],
  unknownOutcome: [
    "What you sent may or may not have been recorded. Open the page again in a moment to see.",
    "O que você enviou pode ou não ter sido registrado. Abra a página de novo em instantes para conferir.",
  ],
};

/** @typedef {keyof typeof SENTENCES} Key */

/** @param {number} at */
const column = (at) => Object.fromEntries(Object.entries(SENTENCES).map(([key, texts]) => [key, texts[at]]));

exports.MESSAGES = { en: column(0), "pt-BR": column(1) };
