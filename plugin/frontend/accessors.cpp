#include "frontend/accessors.h"

#include "compat.h"
#include "markers.h"

namespace autoprof {
namespace {

constexpr unsigned kMaxRank = 16;

clang::Expr* integerOrNull(const Draft& draft, clang::Expr* value) {
  return value && isInteger(value->getType(), draft.context())
             ? draft.cast(value, draft.context().LongTy)
             : nullptr;
}

/// Calls a function of guest/guest.c with the describer and the arguments.
void give(Draft& draft, const char* helper, llvm::ArrayRef<clang::QualType> types,
          llvm::ArrayRef<clang::Expr*> arguments) {
  const Syntax& syntax = draft.syntax();
  llvm::SmallVector<clang::QualType> allTypes{syntax.opaqueType()};
  llvm::SmallVector<clang::Expr*> all{draft.parameter(1)};
  llvm::append_range(allTypes, types);
  llvm::append_range(all, arguments);
  draft.evaluate(
      draft.call(syntax.reference(*syntax.function(helper, allTypes, clang::SC_Extern)), all));
}

/// Writes code that collects dimensions, and then hands them over.
class Dimensions {
 public:
  explicit Dimensions(Draft& draft)
      : draft_(draft),
        values_(draft.define(compat::arrayOf(draft.context(), draft.context().LongTy, kMaxRank),
                             nullptr)),
        count_(draft.define(draft.context().IntTy, draft.syntax().integer(0))) {}

  clang::Expr* count() const { return draft_.use(count_); }

  void add(clang::Expr* value) {
    draft_.evaluate(draft_.binary(draft_.subscript(draft_.use(values_), count()), clang::BO_Assign,
                                  integerOrNull(draft_, value)));
    draft_.evaluate(draft_.unary(clang::UO_PreInc, count()));
  }

  /// The body adds one dimension.
  void addWhile(clang::Expr* hasMore, llvm::function_ref<void()> body) {
    clang::Expr* hasRoom = draft_.binary(count(), clang::BO_LT, draft_.syntax().integer(kMaxRank));
    draft_.whileTrue(draft_.binary(hasRoom, clang::BO_LAnd, hasMore), body);
  }

  void addCounted(clang::Expr* total, llvm::function_ref<clang::Expr*()> next) {
    addWhile(draft_.binary(count(), clang::BO_LT, integerOrNull(draft_, total)),
             [&] { add(next()); });
  }

  void finish() {
    give(draft_, guest::kDims, {draft_.syntax().opaqueType(), draft_.context().UnsignedLongTy},
         {draft_.use(values_), count()});
  }

 private:
  Draft& draft_;
  clang::VarDecl* values_;
  clang::VarDecl* count_;
};

/// Takes the dimensions from an array, a container, or an mdspan's extents.
void writeSequence(Draft& draft, clang::Expr* result) {
  clang::VarDecl* variable = draft.bind(result);
  if (!variable) return;
  const auto sequence = [&] { return draft.use(variable); };
  const clang::ASTContext& context = draft.context();

  Dimensions dimensions(draft);
  const auto element = [&] { return draft.subscript(sequence(), dimensions.count()); };
  if (const auto* array = context.getAsConstantArrayType(result->getType())) {
    dimensions.addCounted(draft.syntax().integer(array->getSize().getLimitedValue(kMaxRank)),
                          element);
  } else if (draft.hasMethod(result, "extent")) {
    dimensions.addCounted(draft.callMethod(sequence(), "rank"), [&] {
      return draft.callMethod(sequence(), "extent", dimensions.count());
    });
  } else if (draft.hasMethod(result, "size") && draft.hasOperator(result, clang::OO_Subscript)) {
    dimensions.addCounted(draft.callMethod(sequence(), "size"), element);
  } else {
    clang::Expr* begin = draft.callMethod(sequence(), "begin");
    clang::VarDecl* position =
        draft.define(begin ? begin->getType().getUnqualifiedType() : clang::QualType(), begin);
    dimensions.addWhile(
        draft.binary(draft.use(position), clang::BO_NE, draft.callMethod(sequence(), "end")), [&] {
          dimensions.add(draft.unary(clang::UO_Deref, draft.use(position)));
          draft.evaluate(draft.unary(clang::UO_PreInc, draft.use(position)));
        });
  }
  dimensions.finish();
}

void writeCounts(Draft& draft, clang::Expr* object, llvm::ArrayRef<const char*> methods) {
  if (!draft.hasMethod(object, methods.front())) {
    draft.fail();
    return;
  }
  clang::VarDecl* variable = draft.bind(object);
  Dimensions dimensions(draft);
  for (const char* method : methods) dimensions.add(draft.callMethod(draft.use(variable), method));
  dimensions.finish();
}

void writeArrayBounds(Draft& draft, clang::Expr* object) {
  const clang::ASTContext& context = draft.context();
  const clang::ConstantArrayType* array = context.getAsConstantArrayType(object->getType());
  if (!array) {
    draft.fail();
    return;
  }
  Dimensions dimensions(draft);
  for (unsigned rank = 0; array && rank < kMaxRank; ++rank) {
    dimensions.add(clang::IntegerLiteral::Create(context, array->getSize().zextOrTrunc(64),
                                                 context.LongTy, object->getExprLoc()));
    array = context.getAsConstantArrayType(array->getElementType());
  }
  dimensions.finish();
}

constexpr Accessor kShapeAccessors[] = {
    [](Draft& draft, clang::Expr* object) {
      writeSequence(draft, draft.callMethod(object, "sizes"));
    },
    [](Draft& draft, clang::Expr* object) {
      writeSequence(draft, draft.callMethod(object, "shape"));
    },
    [](Draft& draft, clang::Expr* object) {
      writeSequence(draft, draft.callMethod(object, "extents"));
    },
    [](Draft& draft, clang::Expr* object) {
      writeSequence(draft, draft.callMethod(object, "dimensions"));
    },
    [](Draft& draft, clang::Expr* object) { writeCounts(draft, object, {"rows", "cols"}); },
    [](Draft& draft, clang::Expr* object) { writeCounts(draft, object, {"size"}); },
    writeArrayBounds,
};

clang::Expr* textOrNull(clang::Expr* value) {
  const bool isText = value &&
                      (value->getType()->isPointerType() || value->getType()->isArrayType()) &&
                      value->getType()->getPointeeOrArrayElementType()->isCharType();
  return isText ? value : nullptr;
}

}  // namespace

llvm::ArrayRef<Accessor> shapeAccessors() {
  return kShapeAccessors;
}

void writeInteger(Draft& draft, clang::Expr* object) {
  const clang::ASTContext& context = draft.context();
  const bool isUnsigned = object->getType()->isUnsignedIntegerOrEnumerationType();
  give(draft, guest::kValue, {context.LongTy, context.IntTy},
       {integerOrNull(draft, object), draft.syntax().integer(isUnsigned)});
}

void writeLabel(Draft& draft, clang::Expr* object) {
  const clang::QualType pointer = draft.syntax().opaqueType();
  clang::Expr* name = draft.callMethod(object, "name");
  if (!draft.hasMethod(name, "data")) {
    give(draft, guest::kCLabel, pointer,
         textOrNull(draft.hasMethod(name, "c_str") ? draft.callMethod(name, "c_str") : name));
    return;
  }
  clang::VarDecl* text = draft.bind(name);
  give(draft, guest::kLabel, {pointer, draft.context().UnsignedLongTy},
       {textOrNull(draft.callMethod(draft.use(text), "data")),
        integerOrNull(draft, draft.callMethod(draft.use(text), "size"))});
}

bool isInteger(clang::QualType type, const clang::ASTContext& context) {
  return type->isIntegralOrEnumerationType() && context.getTypeSize(type) <= 64;
}

}  // namespace autoprof
