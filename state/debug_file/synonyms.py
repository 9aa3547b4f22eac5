"""The other names under which people and models write a heading or a field."""

from .spelling import plain_key

# Where two labels of one section share a name, or two headings do, the earlier in the layout takes it.
_OTHER_NAMES = {
    "status": "状态, ステータス, статус, estado, statut",
    "created": "date, date created, created at, opened, started",
    "updated": "last updated, updated at",
    "description": "trigger, issue",
    "trigger": "description, issue, symptom, title",
    "goal": "mode",
    "current focus": "focus, 当前焦点, 当前关注点, текущий фокус, foco atual, foco actual",
    "hypothesis": "current hypothesis, working hypothesis, 假设, 当前假设, 仮説, гипотеза, hipótesis, hipótese",
    "next action": "next, next step, next steps, next actions, 下一步, следующий шаг, próximo paso, próximo passo",
    "symptoms": "symptom, problem, problem statement, 症状, 问题描述, симптомы, проблема, síntomas, sintomas, problema",
    "expected": "expected behavior, expected behaviour, expected result, 预期, 预期行为, 期望, ожидалось, esperado",
    "actual": "actual behavior, actual behaviour, actual result, observed, 实际, 实际行为, фактически, atual",
    "errors": "error, error message, error messages, 错误, 错误信息, ошибки, errores, erros",
    "timeline": "started, when started, when it started, 时间线",
    "started": "timeline, when started, when it started, 时间线",
    "reproduction": "repro, reproduce, steps to reproduce, reproduction steps, 复现, 复现步骤, воспроизведение",
    "hypotheses tested": "hypotheses, гипотезы, hipóteses",
    "eliminated": "eliminated hypotheses, hypotheses eliminated, ruled out, 已排除, исключено, descartado",
    "evidence": "evidence log, evidence summary, findings, 证据, доказательства, evidencia, evidências",
    "resolution": "解决, 解决方案, решение, resolución, resolução",
    "root cause": (
        "root causes, root cause s, cause, diagnosis, root cause analysis, root cause found, root cause identified, "
        "root cause confirmed, confirmed root cause, 根因, 根本原因, корневая причина, causa raíz, causa raiz, ursache"
    ),
    "fix": (
        "solution, fixes, the fix, fix applied, fixes applied, proposed fix, recommended fix, suggested fix, "
        "fix direction, suggested fix direction, 修复, 修复方案, исправление, solución, solução, correção"
    ),
}


def spellings(label: str) -> list[str]:
    """The plain keys that mean `label`."""
    key = plain_key(label)
    return [key, *_OTHER_NAMES[key].split(", ")] if key in _OTHER_NAMES else [key]
